# PyTorch's allowances for wide floats, and one representable step for 8-bit floats.
tolerance:
  float16: &wide {standard: allclose}
  bfloat16: *wide
  float32: *wide
  float64: *wide
  complex32: *wide
  complex64: *wide
  complex128: *wide
  float8_e4m3fn: &narrow {standard: requant, ptol: 0}
  float8_e5m2: *narrow
  float8_e4m3fnuz: *narrow
  float8_e5m2fnuz: *narrow
  float8_e3m4: *narrow
  float8_e4m3: *narrow
  float8_e4m3b11fnuz: *narrow
  hifloat8: *narrow
