inputs:
  x:
    shape: [6, 20, 10]
    dtype: float32
attrs:
  axes: [0, 2]
  keep_dims: true
