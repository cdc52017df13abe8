schema_version: 1

op:
  name: add
  version: "1.0"
  description: Sum of two tensors, element by element, with numpy broadcasting.
  category: Broadcast
  paradigms: [Broadcast]
  error_codes: [shape_mismatch]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: a
    role: tensor
    dtype_set: [float32, float16, bfloat16, int32]
    rank_range: [0, 8]
    shape: {symbolic: ["...dims_a"]}
  - name: b
    role: tensor
    dtype_set: [float32, float16, bfloat16, int32]
    rank_range: [0, 8]
    shape: {symbolic: ["...dims_b"]}

attributes: []

outputs:
  - name: c
    shape_rule_kind: numpy_expr
    shape_rule: c.shape = np.broadcast_shapes(a.shape, b.shape)
    dtype_rule: c.dtype = np.promote_types(a.dtype, b.dtype)

shape_constraints:
  symbols: {}

dtype_policy:
  promotion: numpy_promote
  supported_combinations:
    - {inputs: {a: float32, b: float32}, outputs: {c: float32}}
    - {inputs: {a: float16, b: float16}, outputs: {c: float16}}
    - {inputs: {a: bfloat16, b: bfloat16}, outputs: {c: bfloat16}}
    - {inputs: {a: int32, b: int32}, outputs: {c: int32}}
    - {inputs: {a: float16, b: float32}, outputs: {c: float32}}
    - {inputs: {a: float32, b: float16}, outputs: {c: float32}}

broadcast:
  kind: numpy

math_semantics:
  formula_kind: numpy_expr
  formula: c = np.add(a, b)
  reference_oracle:
    framework: torch
    api: torch.add
    available_for_dtype: [float32, float16, bfloat16, int32]
    absent: false
  invariants:
    - {name: order_is_irrelevant, kind: equals_under_swap, swap: [a, b]}
    - name: adding_zero_changes_nothing
      kind: equals_input_when_other_is_zero
      identity_input: a
      zero_input: b

numerical_stability:
  required: false
  techniques: []

determinism:
  required: true
  bitwise_reproducible: true
  accumulation_order: none

# The result is rounded once, so its error is purely relative and needs no atol.
numerical_tolerance:
  per_dtype:
    float32: {rtol: 1.0e-6, atol: 0, metric: max_relative}
    float16: {rtol: 1.0e-3, atol: 0, metric: max_relative}
    bfloat16: {rtol: 8.0e-3, atol: 0, metric: max_relative}
    int32: {rtol: 0, atol: 0, metric: bitwise_equal}

boundary_conditions:
  - case: Each operand has a size-1 axis to broadcast
    synthesize: {shapes: {a: [5, 1], b: [1, 7]}}
    machine_check: {kind: matches_oracle}
  - case: A scalar is added to a matrix
    synthesize: {shapes: {a: [5, 7], b: []}}
    machine_check: {kind: matches_oracle}
  - case: An axis of 1 against an axis of 0 gives 0
    synthesize: {shapes: {a: [0, 7], b: [1, 7]}}
    machine_check: {kind: returns_empty}
  - case: Incompatible shapes do not broadcast
    synthesize: {shapes: {a: [5, 7], b: [5]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}

extreme_inputs:
  - case: Opposite infinities give NaN
    synthesize:
      shapes: {a: [6], b: [6]}
      patterns:
        - {pattern: single_pos_inf, target: a}
        - {pattern: single_neg_inf, target: b}
    machine_check: {kind: produces_nan}
  - case: Subnormal operands are not flushed to zero
    synthesize:
      shapes: {a: [6], b: [6]}
      patterns:
        - {pattern: subnormal_only, target: a}
        - {pattern: subnormal_only, target: b}
    machine_check: {kind: matches_oracle}
