inputs:
  a:
    shape: [6, 40]
    dtype: float16
  b:
    shape: [40]
    dtype: float16
