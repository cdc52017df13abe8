inputs:
  x:
    shape: [24, 300]
    dtype: float16
