inputs:
  a:
    shape: [3, 20, 12]
    dtype: bfloat16
  b:
    shape: [12, 20]
    dtype: bfloat16
attrs: {transpose_a: true, transpose_b: true}
