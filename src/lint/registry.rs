//! Every rule: its id, stage, usual severity and manual entry. `explain` and the reference are made from this.

use crate::diagnostic::Severity;

macro_rules! rules {
    ($($stage:literal $prefix:literal { $($severity:ident $variant:ident $id:literal $meaning:literal)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Rule {
            $($($variant,)*)*
        }

        impl Rule {
            pub(crate) const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub(crate) fn id(self) -> &'static str {
                match self { $($(Self::$variant => concat!($prefix, $id),)*)* }
            }

            pub(crate) fn stage(self) -> u8 {
                match self { $($(Self::$variant => $stage,)*)* }
            }

            pub(crate) fn severity(self) -> Severity {
                match self { $($(Self::$variant => Severity::$severity,)*)* }
            }

            pub(crate) fn meaning(self) -> &'static str {
                match self { $($(Self::$variant => $meaning,)*)* }
            }
        }
    };
}

rules! {
    1 "" {
        Error Schema "schema_static"
            "The spec breaks `docs/spec.schema.json`: a key is missing or unknown, or a value has the wrong type or \
             is not one of those allowed."
        Warning LegacyCategory "legacy_category"
            "`op.category` has its old snake_case spelling. It is read as the category that it became."
        Warning NotPortable "not_portable"
            "specchk accepts this and the Python validator would not, such as the number `1e-4` or a comprehension in \
             a rule. It is reported in whichever stage meets it."
    }
    2 "" {
        Error DuplicateName "duplicate_name"
            "Two inputs, attributes, outputs, invariants or primitives have one name, or an attribute has an input's."
        Error UnknownReference "unknown_reference"
            "An invariant, an alias, a switch, a constraint's target or a fused primitive is named but not declared."
        Error InvalidDefault "invalid_default"
            "An attribute's default is not of its `type`, or breaks its `machine_constraint`."
        Error EmptyRange "empty_range"
            "A `rank_range`, or the `range` of a symbol or an invariant, has its greater end first, so nothing lies \
             in it."
        Error CheckKindUnknown "machine_check_kind_unknown"
            "A case's `machine_check` has no `kind`, or an unknown one."
        Error ErrorTypeUnknown "error_type_unknown"
            "A `raises_error` case has no `error_type`, or an unknown one."
        Warning LegacyPattern "synthesize_legacy_format"
            "An extreme case uses the old `pattern` key, which is never applied to its inputs."
        Warning PatternUnknown "synthesize_pattern_unknown"
            "A value pattern is not one of the ten known ones. One that is not even written as `name` or \
             `name(argument)` is an error."
        Warning CompositionWithoutFused "composition_without_fused_composite"
            "The spec composes several primitives but lacks the FusedComposite paradigm."
        Warning CompositionSingle "composition_single_primitive"
            "A composition of one primitive says nothing that the formula does not."
    }
    2 "category_paradigm_consistency." {
        Error RequiredParadigm "required_paradigm_missing"
            "`op.paradigms` lacks one that the category implies. Where the Python validator is not known to demand \
             it, this is a warning."
        Error FusedBasics "fused_composite_basics"
            "A FusedComposite operator has fewer than two of Broadcast, Reduction, Contraction, ArgReduce and \
             LayoutTransform."
        Error MutuallyExclusive "mutually_exclusive"
            "An operator is both ScatterUpdate and AtomicUpdate."
        Error BroadcastKindParadigm "broadcast_kind_requires_paradigm"
            "`broadcast.kind` is `numpy`, but Broadcast is not among the paradigms."
        Error BroadcastRuleParadigm "shape_rule_broadcast_requires_paradigm"
            "A shape rule calls `np.broadcast_shapes`, but Broadcast is not among the paradigms."
    }
    2 "paradigm_constraint." {
        Error NumericalStable "numerical_stable"
            "A NumericalStable operator does not set `numerical_stability.required`."
        Error CompositionMissing "fused_composite_composition_missing"
            "A FusedComposite operator has no `math_semantics.composition`."
        Error MinPrimitives "fused_composite_min_primitives"
            "A FusedComposite operator is composed of fewer than two primitives."
        Error PrimitiveUnknown "primitive_not_whitelisted"
            "A primitive's `op` is not one of the eleven."
        Error IntermediateLeak "intermediate_leak"
            "`no_leak` is set, yet an intermediate is also an output."
        Error DataflowUnclosed "dataflow_unclosed"
            "A primitive reads a value that is neither an input nor made by an earlier primitive."
        Error ReductionAxis "reduction_axis_missing"
            "Nothing says which axes a Reduction reduces: no input or attribute called `axis`, `axes` or `dim`, and \
             no fixed source."
        Error ArgReduceDtype "argreduce_dtype"
            "No output of an ArgReduce operator is int32 or int64, so none can hold the indices."
        Error StatefulState "stateful_state_or_inplace"
            "A Stateful operator has no `state` input and no in-place output."
        Error QuantizationScale "quantization_attrs"
            "A Quantization operator has no scale among its inputs and attributes, and no `quant` in its name."
        Error VariableOutputFlag "variable_output_flag"
            "An output of a VariableOutput operator lacks `data_dependent_shape: true`."
        Error RandomSeed "random_sampling_seed"
            "A RandomSampling operator has no `seed` attribute."
        Error CollectiveHccl "collective_hccl"
            "A CollectiveCommunication operator does not set `requires_hccl`."
        Warning AccumulatorMissing "accumulator_dtype_missing"
            "A contraction, or a reduction that is composite or must be stable, does not say what type it sums in."
        Warning InvariantMissing "invariant_missing"
            "A ReductionComposite or NumericalStable operator states no invariant."
        Error UnknownChip "unknown_chip"
            "`supported_chips` names a chip that is not known."
        Error DtypeChip "dtype_chip_mismatch"
            "A supported chip lacks a dtype that the spec uses."
        Warning UnknownAntiPattern "unknown_anti_pattern"
            "An `anti_pattern_id` is none of those that specchk knows, which may not be all."
        Error ErrorCodesUndeclared "error_codes_undeclared"
            "A case expects an error, but `op.error_codes` lists none."
        Error ErrorCodeNotDeclared "error_code_not_declared"
            "A case expects an error that `op.error_codes` does not list."
    }
    2 "paradigm_groups." {
        Warning GroupsMissing "combination_should_exist"
            "The operator has several computing paradigms, and no `paradigm_groups` to say how they relate."
        Warning ModeSwitch "mode_switch_may_need_combination"
            "An attribute looks like a switch that can turn the computation off, and there is no group for each mode."
        Error FusionBasics "fusion_min_basic"
            "A fusion group has fewer than two basic paradigms."
        Error MissingSwitch "combination_missing_switch"
            "A combination group does not name the attribute that picks it."
        Error MissingWhen "combination_missing_when"
            "A combination group does not say which value picks it."
        Error GroupMismatch "mismatch"
            "A group names a paradigm that `op.paradigms` lacks."
    }
    2 "invariant_kind_resolved." {
        Error InvariantKind "unknown_kind"
            "An invariant's `kind` is unknown."
        Warning InvariantField "missing_field"
            "An invariant lacks a field that its kind reads."
        Error InheritForbidden "tolerance_inherit_forbidden"
            "A structural invariant compares no numbers, so it cannot inherit a tolerance. For `produces_in_set` this \
             is a warning."
        Warning InheritWanted "tolerance_inherit_required"
            "An invariant that rounding affects does not set `tolerance_inherit: true`."
    }
    2 "format_variants." {
        Error VariantAxisNegative "reduction_axes_negative"
            "A format variant counts a reduced axis from the end."
        Error VariantAxisBeyond "reduction_axes_out_of_rank"
            "A format variant reduces an axis that its smallest rank lacks."
        Warning VariantOracleDim "oracle_kwargs_dim_mismatch"
            "A format variant gives the oracle other axes than it reduces."
    }
    2 "support_exclusions." {
        Error DtypeConflict "dtype_conflict"
            "A tensor lists a dtype as unsupported, and also uses it."
        Error LayoutConflict "layout_conflict"
            "A tensor lists a format as unsupported, and also uses it."
    }
    2 "support_partition." {
        Error NonTensor "non_tensor"
            "A marker such as `undefined` or `ALL`, or a type that holds no numbers, is listed as supported."
        Error Universe "universe"
            "`support_universe` names an unknown set of dtypes and formats."
        Error PartitionRequired "required"
            "With `support_universe`, each tensor needs both its supported and its unsupported dtypes and formats."
        Error PartitionCanonical "canonical"
            "A support list uses an alias such as `DT_FLOAT` or `NZ`."
        Error PartitionCoverage "coverage"
            "The supported and unsupported lists do not hold each official value exactly once between them."
        Error ChipScope "chip_scope"
            "A dtype or format that only the 950 chips have is supported, and `supported_chips` is not limited to \
             them."
        Error DtypeContract "dtype_contract"
            "The combinations use a dtype outside a tensor's `dtype_set`, or never give one in an output's."
        Error LayoutContract "layout_contract"
            "A tensor's `layout`, or a format variant, is outside its `supported_layouts`."
    }
    2 "interface_contract." {
        Error LengthMissing "tensor_list_length_missing"
            "A `tensor_list` has no `list_length`."
        Error LengthNonList "list_length_non_list"
            "A tensor that is no `tensor_list` has a `list_length`."
        Error LengthField "list_length_unexpected_field"
            "A `list_length` has a field that belongs to another kind."
        Error LengthNegative "list_length_negative"
            "A `list_length` holds a negative number."
        Error LengthRange "list_length_invalid_range"
            "A `list_length` has a `min` above its `max`."
        Error LengthUnknownRef "list_length_unknown_ref"
            "A `same_as` length refers to a tensor that is not declared."
        Error LengthRefNotList "list_length_ref_not_list"
            "A `same_as` length refers to a tensor that is no list."
        Error LengthExpression "list_length_expression"
            "A length expression is malformed, names something undeclared, or could be negative."
        Error LengthCycle "list_length_cycle"
            "`same_as` lengths refer to each other in a circle."
        Error CaseDuplicateId "semantic_case_duplicate_id"
            "Two semantic cases have one id."
        Error CaseGuard "semantic_case_invalid_guard"
            "A semantic case's `when` is not a guard: a comparison of attributes, input dtypes or input presence with \
             literals."
        Error CaseConflict "semantic_case_conflicting_members"
            "A semantic case both demands and rules out one tensor."
        Error CaseUnknownMember "semantic_case_unknown_member"
            "A semantic case names a tensor that is not declared."
        Error CaseInputNotOptional "semantic_case_input_not_optional"
            "A semantic case decides on an input that is not optional."
        Error CaseOutputNotOptional "semantic_case_output_not_optional"
            "A semantic case decides on an output that is not optional."
        Error CaseSameGuard "semantic_case_conflicting_same_guard"
            "Two semantic cases have the same condition and different consequences."
        Error LayoutDuplicateId "layout_contract_duplicate_variant_id"
            "Two layout variants have one id."
        Error LayoutGuard "layout_contract_invalid_guard"
            "A layout variant's `when` is not a valid guard."
        Error LayoutDuplicateRef "layout_contract_duplicate_tensor_ref"
            "A layout variant describes one tensor twice."
        Error LayoutUnknownRef "layout_contract_unknown_ref"
            "A layout variant refers to a tensor that is not declared."
        Error LayoutRefNotTensor "layout_contract_ref_not_tensor"
            "A layout variant refers to an entry whose role is not `tensor`."
        Error LayoutRank "layout_contract_rank_mismatch"
            "A layout variant names more or fewer axes than an input of fixed rank has."
    }
    2 "data_distribution." {
        Warning NormalRequired "accumulation_requires_normal"
            "A floating input of an accumulating operator does not ask for normally distributed test data."
        Warning DistributionUnwanted "non_accumulation_must_omit"
            "An input sets `data_distribution`, which only accumulating operators use."
    }
    3 "shape_closure." {
        Error ShapeParse "dsl_parse_error"
            "A shape rule is missing, blank or not Python, or an element of a symbolic shape is malformed."
        Error ShapeEval "dsl_eval_error"
            "A shape rule uses a refused construct or a wrong type, divides by zero, passes a limit, or gives \
             something that is no shape."
        Error ShapeUnresolved "unresolved_symbol"
            "A shape rule reads an unknown name, or never assigns its output."
        Error ShapeIncompatible "incompatible_dims"
            "Sizes do not broadcast, an index is beyond the rank, or an assertion fails. Broadcasting two different \
             symbols is a warning."
        Error FoldedDimMisuse "folded_dim_misuse"
            "A folded prefix is not first in a declared shape, or a result would hold two."
        Warning RankUnhandled "rank_unhandled"
            "A shape rule fails at some of the ranks that `rank_range` allows."
        Warning UnregisteredSymbol "unregistered_symbol"
            "An input uses a symbol that `shape_constraints.symbols` does not list."
        Error ShapeKindMissing "shape_rule_kind_missing"
            "An output has no `shape_rule_kind`."
        Error ShapeKindUnknown "shape_rule_kind_unknown"
            "A `shape_rule_kind` is not `numpy_expr`, `data_dependent` or `textual_only`."
        Error DependentParadigm "data_dependent_requires_variable_output"
            "An output's shape depends on the data, in an operator whose category and paradigms do not allow for \
             that."
        Error DependentFlag "data_dependent_flag_missing"
            "A `data_dependent` output lacks `data_dependent_shape: true`."
        Error DependentBounds "data_dependent_missing_bounds"
            "A `data_dependent` output has no `shape_bounds.max_elements`."
        Warning DependentDescription "data_dependent_missing_description"
            "A `data_dependent` output has no `shape_rule_description`."
        Error TextualVariants "textual_only_requires_format_variants"
            "A `textual_only` output stands for shapes that differ by format, and the spec lists no \
             `format_variants`."
        Error TextualDescription "textual_only_requires_description"
            "A `textual_only` output has no `shape_rule_description`."
        Error Placeholder "shape_rule_placeholder"
            "A shape rule, or a comment in it, says that it is unfinished."
        Error ReductionIdentity "reduction_shape_identity_suspicious"
            "A plain reduction's rule only copies the shape of an input."
        Error RankOverflow "rank_overflow"
            "A shape rule gives over 16 axes, or over 4 more than any input may have."
        Warning SampleParse "synthesize_parse_error"
            "A shape in a case is not a list of sizes."
        Warning SampleUnknownName "sample_unknown_name"
            "A case gives a shape, a value or a pattern to a name that is not declared."
        Warning SampleRank "sample_rank"
            "A case that should succeed has a shape outside its input's `rank_range`."
        Warning SampleDimension "sample_dimension"
            "A case that should succeed has a size that breaks a constant axis or a symbol's range."
        Warning SampleAttribute "sample_attribute"
            "A case that should succeed gives an attribute a value that breaks its type or constraint."
        Warning SampleDtype "sample_dtype"
            "A case that should succeed asks for a `dtype` outside the `dtype_set` of its inputs."
        Warning CaseNotEmpty "case_not_empty"
            "A case expects an empty result, but the shape rules give every output some elements."
        Warning ShapeFailsOnCase "fails_on_case"
            "A shape rule fails on a case that should succeed."
        Warning ShapeFailsOnAttribute "fails_on_attribute"
            "A shape rule works with the defaults, and fails under another value of a bool or enum attribute."
    }
    4 "dtype_closure." {
        Error DtypeParse "dsl_parse_error"
            "A dtype rule is missing, blank or not Python."
        Error DtypeEval "dsl_eval_error"
            "A dtype rule uses a refused construct or a wrong type, or gives something that is no dtype."
        Error DtypeUnresolved "unresolved_symbol"
            "A dtype rule reads an unknown name or an input that a combination leaves out, or never assigns its \
             output."
        Error DtypeIncompatible "incompatible_dims"
            "An assertion or an index in a dtype rule fails for a listed combination."
        Error DtypeKindUnknown "dtype_rule_kind_unknown"
            "A `dtype_rule_kind` is not `numpy_expr`."
        Error CombinationMissingOutput "combination_missing_output"
            "A combination gives no dtype for one of the outputs."
        Error CombinationMismatch "combination_mismatch"
            "A combination lists another dtype for an output than its rule gives."
        Warning CombinationUnknownName "combination_unknown_name"
            "A combination names a tensor that is not declared. A rule that reads it cannot be evaluated on a real \
             call."
        Warning CombinationOutsideSet "combination_outside_dtype_set"
            "A combination gives a tensor a dtype that its `dtype_set` lacks."
        Warning DtypeFailsOnAttribute "fails_on_attribute"
            "A dtype rule works with the defaults, and fails under another value of a bool or enum attribute."
    }
    5 "broadcast_legality." {
        Error BroadcastKind "dsl_parse_error"
            "`broadcast.kind` is not `numpy`, `none` or `explicit`."
        Error ShapesDiffer "numpy_violation"
            "Operands that may not broadcast can never have the same shape. Under `kind: none` this is asked only of \
             Elementwise operators."
        Error BroadcastIncompatible "incompatible_dims"
            "Two operands have constant sizes on one axis that their broadcast policy does not allow."
        Error BroadcastUncovered "explicit_rules_uncovered"
            "Explicit broadcast rules do not cover the operands: they need two, a `leading` rule, and a `trailing` \
             rule whose `count` fits."
    }
    6 "boundary_min_set." {
        Warning MissingCase "missing_required_case"
            "No case covers a situation that the operator's paradigms call for. A case counts by its tag, or by its \
             title in English or Chinese."
    }
    7 "tolerance_coverage." {
        Error UncoveredDtype "uncovered_output_dtype"
            "An output can have a dtype for which neither `per_dtype` nor `per_output` gives a tolerance."
        Warning TooTight "tolerance_too_tight"
            "An rtol is above zero, but below what one rounding in that dtype can cost."
        Error InvalidTolerance "invalid_tolerance"
            "`compare` would refuse this tolerance: its standard, parameter, value or output is unknown or out of \
             range."
    }
    8 "formula_smoke_eval." {
        Error FormulaEmpty "empty_formula"
            "A `numpy_expr` formula is missing or blank."
        Error FormulaSyntax "syntax_error"
            "The formula is not valid Python."
        Warning FormulaTooLarge "formula_too_large"
            "The formula is past the size that specchk parses, so its text was not checked."
        Error FormulaConstruct "formula_ast_disallowed"
            "The formula uses a construct that formulas may not, such as `@`, a loop or a comprehension."
        Error FormulaBannedName "formula_banned_name"
            "The formula uses a name that formulas may not, such as `open` or `__class__`."
        Error FormulaUnknownName "numpy_eval_error"
            "The formula reads a name that is not an input, an attribute, a builtin or assigned in it."
        Error FormulaMissingOutput "missing_output"
            "The formula never assigns one of the outputs."
        Error NoCombination "no_combination"
            "There is no dtype combination to run the formula with."
    }
    9 "oracle_reachable." {
        Error OracleIncomplete "incomplete"
            "The oracle is not marked absent, and lacks its framework, its `api` or its composition's `output`."
        Warning OracleFramework "unknown_framework"
            "The oracle's framework is not one of the five."
        Error OraclePlaceholder "placeholder_unresolved"
            "A placeholder such as `${attr.dim}` names something that is not declared, or a composition node uses an \
             output."
        Error OracleNodeInvalid "composition_node_invalid"
            "A node of the oracle's composition has no id."
        Error OracleIdCollision "composition_id_collision"
            "Two nodes of the oracle's composition have one id."
        Error OracleIdShadows "composition_id_shadows_input"
            "A node of the oracle's composition has the name of an input."
        Error OracleArgument "composition_arg_unresolved"
            "A node's argument is neither an input nor an earlier node."
        Error OracleOutput "composition_output_unresolved"
            "The oracle's `output` is not one of its nodes."
        Error OracleApi "api_framework_mismatch"
            "An `api` does not start with the oracle's framework."
        Warning OracleDtype "dtype_unsupported"
            "The oracle is not available for an input dtype that a combination uses."
    }
}

/// The findings about one call, which `shape`, `compare` and `check` give and `lint` does not.
pub(crate) const SHAPE_ONLY: [(&str, Severity, &str); 4] = [
    (
        "shape_closure.input_mismatch",
        Severity::Error,
        "A given input breaks its ranks, constant axes, symbol ranges, `dtype_set` or `list_length`.",
    ),
    ("shape_closure.attr_out_of_range", Severity::Error, "An attribute's value breaks its `machine_constraint`."),
    (
        "shape_closure.symbol_conflict",
        Severity::Warning,
        "Given inputs have two sizes for one symbol, as a transposed operand may.",
    ),
    (
        "shape_closure.undecided",
        Severity::Info,
        "The answer turns on something that was not given. The fix names the flag.",
    ),
];
