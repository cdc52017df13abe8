# The defaults of `np.testing.assert_allclose`.
tolerance:
  float16: &float {standard: allclose, rtol: 1.0e-7, atol: 0}
  bfloat16: *float
  float32: *float
  float64: *float
  complex32: *float
  complex64: *float
  complex128: *float
  float8_e4m3fn: *float
  float8_e5m2: *float
  float8_e4m3fnuz: *float
  float8_e5m2fnuz: *float
  float8_e3m4: *float
  float8_e4m3: *float
  float8_e4m3b11fnuz: *float
  hifloat8: *float
