schema_version: 1

op:
  name: nonzero
  version: "1.0"
  description: Coordinates of the elements that are not zero, in row-major order.
  category: VariableOutput
  paradigms: [VariableOutput]
  error_codes: [shape_mismatch]
  platform_constraints:
    supported_chips: [Ascend910B]

inputs:
  - name: x
    role: tensor
    dtype_set: [bool, int32, float32, float16, bfloat16]
    rank_range: [1, 8]
    shape: {symbolic: ["...dims"]}

attributes: []

outputs:
  - name: indices
    # The shape depends on the values of x, so there are bounds in place of a rule.
    shape_rule_kind: data_dependent
    data_dependent_shape: true
    shape_rule_description: One row for each non-zero element of x, and one column for each axis.
    shape_bounds:
      output_rank: 2
      max_elements: rank(x) * prod(x.shape)
      static_dims:
        - {axis: 1, value: rank(x)}
      dynamic_dims:
        - {axis: 0, name: Count, depends_on_value_of: x, semantics: How many elements are not zero.}
    dtype_rule: indices.dtype = np.int64

shape_constraints:
  symbols: {}

dtype_policy:
  promotion: fixed
  # Boundary cases draw their data in the first row's dtype, and random bools are half zeros.
  supported_combinations:
    - {inputs: {x: bool}, outputs: {indices: int64}}
    - {inputs: {x: int32}, outputs: {indices: int64}}
    - {inputs: {x: float32}, outputs: {indices: int64}}
    - {inputs: {x: float16}, outputs: {indices: int64}}
    - {inputs: {x: bfloat16}, outputs: {indices: int64}}

broadcast:
  kind: none

math_semantics:
  formula_kind: numpy_expr
  formula: indices = np.argwhere(x).astype(np.int64)
  reference_oracle:
    framework: torch
    api: torch.argwhere
    available_for_dtype: [bool, int32, float32, float16, bfloat16]
    absent: false
  invariants:
    - {name: coordinates_are_not_negative, kind: elementwise_ge, value: 0}

numerical_stability:
  required: false
  techniques: []

determinism:
  required: true
  bitwise_reproducible: true
  accumulation_order: none

numerical_tolerance:
  per_dtype:
    int64: {rtol: 0, atol: 0, metric: bitwise_equal}

boundary_conditions:
  - case: A random mask selects some of the elements
    tags: [normal_sparse]
    synthesize: {shapes: {x: [3, 5, 7]}}
    machine_check: {kind: matches_oracle}
  - case: With no zeros the output reaches its bound
    tags: [full_output]
    synthesize:
      shapes: {x: [5, 7]}
      patterns: [{pattern: all_same(1), target: x}]
    machine_check: {kind: matches_oracle}
  - case: An empty input has nothing to find
    tags: [empty_output]
    synthesize: {shapes: {x: [0, 7]}}
    machine_check: {kind: returns_empty}
  - case: A scalar has no coordinates
    synthesize: {shapes: {x: []}}
    machine_check: {kind: raises_error, error_type: shape_mismatch}

extreme_inputs:
  - case: Every element is zero
    synthesize:
      shapes: {x: [5, 7]}
      patterns: [{pattern: all_zero, target: x}]
    machine_check: {kind: returns_empty}
  - case: NaN counts as non-zero
    synthesize:
      shapes: {x: [5, 7]}
      patterns:
        - {pattern: all_zero, target: x}
        - {pattern: inject_nan_one_element, target: x}
    machine_check: {kind: matches_oracle}
