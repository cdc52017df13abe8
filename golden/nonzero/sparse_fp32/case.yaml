inputs:
  x:
    shape: [4, 6, 10]
    dtype: float32
