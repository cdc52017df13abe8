# The defaults of `torch.testing.assert_close`, under which a NaN matches nothing.
tolerance:
  float16: &wide {standard: allclose, equal_nan: false}
  bfloat16: *wide
  float32: *wide
  float64: *wide
  complex32: *wide
  complex64: *wide
  complex128: *wide
  float8_e4m3fn: &narrow {standard: allclose, rtol: 0, atol: 0, equal_nan: false}
  float8_e5m2: *narrow
  float8_e4m3fnuz: *narrow
  float8_e5m2fnuz: *narrow
  float8_e3m4: *narrow
  float8_e4m3: *narrow
  float8_e4m3b11fnuz: *narrow
  float8_e8m0: *narrow
