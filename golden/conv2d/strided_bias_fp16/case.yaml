inputs:
  x:
    shape: [1, 3, 12, 14]
    dtype: float16
  weight:
    shape: [8, 3, 3, 3]
    dtype: float16
  bias:
    shape: [1, 8, 1, 1]
    dtype: float16
attrs:
  stride: [2, 2]
  padding: [1, 1]
