# The operator precision standard of CANN, as its ops-test-kit applies it.
tolerance:
  float16: &real {standard: mix_tolerance}
  bfloat16: *real
  float32: *real
  float64: *real
  complex32: &complex {standard: isclose}
  complex64: *complex
  complex128: *complex
  float8_e4m3fn: *real
  float8_e5m2: *real
  float8_e4m3fnuz: *real
  float8_e5m2fnuz: *real
  float8_e3m4: *real
  float8_e4m3: *real
  float8_e4m3b11fnuz: *real
  hifloat8: {standard: requant}
