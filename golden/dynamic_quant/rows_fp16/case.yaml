inputs:
  x:
    shape: [16, 96]
    dtype: float16
