inputs:
  x:
    shape: [8, 100]
    dtype: float16
