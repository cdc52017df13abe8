# The defaults of `torch.testing.assert_close`, under which a NaN matches nothing.
tolerance:
  float16: &wide {standard: allclose, equal_nan: false}
  bfloat16: *wide
  float32: *wide
  float64: *wide
  complex32: *wide
  complex64: *wide
  complex128: *wide
