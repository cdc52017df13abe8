inputs:
  x:
    shape: [2, 9, 40]
    dtype: bfloat16
