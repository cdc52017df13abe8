inputs:
  a:
    shape: [2, 24, 32]
    dtype: float16
  b:
    shape: [32, 72]
    dtype: float16
