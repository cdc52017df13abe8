- id: specchk-lint
  name: specchk lint
  description: Check operator specs.
  entry: specchk lint
  language: rust
  files: (^|/)(specs/[^/]+|spec)\.ya?ml$
  # It is parallel itself.
  require_serial: true
