inputs:
  a:
    shape: [12, 1]
    dtype: bfloat16
  b:
    shape: [1, 20]
    dtype: bfloat16
