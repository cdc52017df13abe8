inputs:
  x:
    shape: [2, 4, 9, 10]
    dtype: float32
  weight:
    shape: [6, 2, 3, 2]
    dtype: float32
attrs:
  dilation: [2, 3]
  groups: 2
