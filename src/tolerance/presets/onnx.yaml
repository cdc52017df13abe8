# The defaults of the ONNX backend tests.
tolerance:
  float16: &float {standard: allclose, rtol: 1.0e-3, atol: 1.0e-7}
  bfloat16: {standard: allclose, rtol: 0.015625, atol: 1.0e-7}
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
