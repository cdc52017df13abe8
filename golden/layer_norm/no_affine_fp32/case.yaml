inputs:
  x:
    shape: [2, 9, 48]
    dtype: float32
attrs: {epsilon: 1.0e-06}
