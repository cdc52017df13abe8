inputs:
  x:
    shape: [16, 200]
    dtype: float16
  gamma:
    shape: [200]
    dtype: float16
  beta:
    shape: [200]
    dtype: float16
