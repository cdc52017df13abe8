schema_version: 1

op:
  name: matmul
  version: "1.0"
  description: Matrix product of the last two axes. The axes before them broadcast.
  category: Contraction
  paradigms: [Contraction, Broadcast]
  paradigm_groups:
    - {kind: fusion, paradigms: [Broadcast, Contraction]}
  error_codes: [shape_mismatch]
  platform_constraints:
    supported_chips: [Ascend910B]

# The symbols describe untransposed operands. "...name" stands for any number of leading axes.
inputs:
  - name: a
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [2, 6]
    shape: {symbolic: ["...batch_a", M, K]}
  - name: b
    role: tensor
    dtype_set: [float32, float16, bfloat16]
    rank_range: [2, 6]
    shape: {symbolic: ["...batch_b", K, N]}

attributes:
  - name: transpose_a
    type: bool
    default: false
    semantics: a is stored as [..., K, M].
  - name: transpose_b
    type: bool
    default: false
    semantics: b is stored as [..., N, K].

outputs:
  - name: c
    shape_rule_kind: numpy_expr
    shape_rule: |
      batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
      rows = a.shape[-1] if transpose_a else a.shape[-2]
      cols = b.shape[-2] if transpose_b else b.shape[-1]
      c.shape = batch + (rows, cols)
    dtype_rule: c.dtype = a.dtype

shape_constraints:
  symbols:
    M: {kind: dim, range: [0, 2147483647]}
    K: {kind: dim, range: [0, 2147483647]}
    N: {kind: dim, range: [0, 2147483647]}
  global_constraints:
    - The contracted axis has the same size in both operands.

dtype_policy:
  promotion: same_as_first_input
  accumulator_dtype: float32
  supported_combinations:
    - {inputs: {a: float32, b: float32}, outputs: {c: float32}}
    - {inputs: {a: float16, b: float16}, outputs: {c: float16}}
    - {inputs: {a: bfloat16, b: bfloat16}, outputs: {c: bfloat16}}

broadcast:
  kind: explicit
  rules:
    - {scope: leading, policy: numpy, count: -1}
    - {scope: trailing, policy: no_broadcast, count: 2}

math_semantics:
  formula_kind: numpy_expr
  formula: |
    wide = np.promote_types(a.dtype, np.float32)
    left = np.swapaxes(a, -2, -1) if transpose_a else a
    right = np.swapaxes(b, -2, -1) if transpose_b else b
    c = np.matmul(left.astype(wide), right.astype(wide)).astype(a.dtype)
  reference_oracle:
    framework: torch
    api: torch.matmul # has no transpose flags: swap the axes before calling it
    available_for_dtype: [float32, float16, bfloat16]
    absent: false
  invariants:
    - {name: zero_operand_gives_zero, kind: equals_when_input_is_zero, value: 0.0}

numerical_stability:
  required: true
  techniques:
    - name: wide_accumulator
      applies_to: the sum over K
      rationale: A 16-bit running sum stops absorbing small products once it has grown.
      anti_pattern_id: AP-007

determinism:
  required: true
  bitwise_reproducible: false
  accumulation_order: tree

# atol covers sums that cancel to nearly zero. It suits inputs of about unit size.
numerical_tolerance:
  per_dtype:
    float32: {rtol: 1.0e-5, atol: 1.0e-4, metric: max_relative}
    float16: {rtol: 1.0e-3, atol: 1.0e-3, metric: max_relative}
    bfloat16: {rtol: 8.0e-3, atol: 1.0e-3, metric: max_relative}

boundary_conditions:
  - case: Two plain matrices
    synthesize: {shapes: {a: [5, 7], b: [7, 3]}}
    machine_check: {kind: matches_oracle}
  - case: A size-1 batch axis is broadcast
    synthesize: {shapes: {a: [2, 1, 5, 7], b: [4, 7, 3]}}
    machine_check: {kind: matches_oracle}
  - case: a is transposed
    synthesize: {shapes: {a: [7, 5], b: [7, 3]}, attrs: {transpose_a: true}}
    machine_check: {kind: matches_oracle}
  - case: b is transposed
    synthesize: {shapes: {a: [5, 7], b: [3, 7]}, attrs: {transpose_b: true}}
    machine_check: {kind: matches_oracle}
  - case: With nothing to contract, every sum is zero
    tags: [k_zero_empty_inner_product]
    synthesize: {shapes: {a: [5, 0], b: [0, 3]}}
    machine_check: {kind: equals, value: 0.0}
  - case: a has no rows
    synthesize: {shapes: {a: [0, 7], b: [7, 3]}}
    machine_check: {kind: returns_empty}
  - case: The contracted axes differ
    synthesize: {shapes: {a: [5, 7], b: [6, 3]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}
  - case: Incompatible batch axes do not broadcast
    synthesize: {shapes: {a: [2, 5, 7], b: [3, 7, 3]}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}

extreme_inputs:
  - case: A NaN in a reaches its row of c
    synthesize:
      shapes: {a: [5, 7], b: [7, 3]}
      patterns: [{pattern: inject_nan_one_element, target: a}]
    machine_check: {kind: nan_propagates}
  - case: A long float16 sum keeps growing past 2048
    synthesize:
      shapes: {a: [1, 4096], b: [4096, 1]}
      dtype: float16
      patterns:
        - {pattern: all_same(1), target: a}
        - {pattern: all_same(1), target: b}
    machine_check: {kind: equals, value: 4096.0}
