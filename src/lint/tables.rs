//! What the format allows and demands, as data. Plain lists of names are read from the schema, their one home.

use std::sync::LazyLock;

use serde_json::Value;

use crate::rule::canonical_dtype;

pub(super) static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../docs/spec.schema.json")).expect("a test reads the schema")
});

#[derive(Debug, Clone, Copy)]
pub(super) enum Vocabulary {
    BroadcastKind,
    Category,
    CheckKind,
    Chip,
    Dtype,
    ErrorType,
    Framework,
    OfficialDtype,
    OfficialFormat,
    Paradigm,
    Primitive,
    ShapeRuleKind,
    SupportUniverse,
}

impl Vocabulary {
    pub(super) fn words(self) -> impl Iterator<Item = &'static str> + Clone {
        let definition = match self {
            Self::BroadcastKind => "broadcastKind",
            Self::Category => "category",
            Self::CheckKind => "checkKind",
            Self::Chip => "chip",
            Self::Dtype => "dtype",
            Self::ErrorType => "errorType",
            Self::Framework => "framework",
            Self::OfficialDtype => "officialDtype",
            Self::OfficialFormat => "officialFormat",
            Self::Paradigm => "paradigm",
            Self::Primitive => "primitive",
            Self::ShapeRuleKind => "shapeRuleKind",
            Self::SupportUniverse => "supportUniverse",
        };
        SCHEMA["$defs"][definition]["enum"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub(super) fn has(self, word: &str) -> bool {
        self.words().any(|known| known == word)
    }
}

/// The category of this name, or of the snake_case name that it once had.
pub(super) fn category_named(name: &str) -> Option<&'static str> {
    let joined = name.replace('_', "");
    Vocabulary::Category.words().find(|known| *known == name || known.to_ascii_lowercase() == joined)
}

pub(super) fn usual_dtype(name: &str) -> &str {
    match name {
        "DT_UNDEFINED" => "undefined",
        "DT_MAX" => "max",
        _ => canonical_dtype(name).unwrap_or(name),
    }
}

pub(super) fn usual_format(name: &str) -> &str {
    match name.strip_prefix("FORMAT_").unwrap_or(name) {
        "NZ" => "FRACTAL_NZ",
        bare => bare,
    }
}

/// The paradigms that a category needs, and whether the Python validator is known to demand them.
pub(super) fn required_paradigms(category: &'static str) -> (Vec<&'static str>, bool) {
    match category {
        "ReductionComposite" => (vec!["Reduction", "FusedComposite"], true),
        "FusedComposite" | "SlidingWindow" | "ArgReduce" | "AtomicUpdate" => (vec![category], true),
        "Collective" => (vec!["CollectiveCommunication"], false),
        _ => (vec![category], false),
    }
}

/// The paradigms that a fusion is made of.
pub(super) const BASIC_PARADIGMS: [&str; 5] = ["Broadcast", "Reduction", "Contraction", "ArgReduce", "LayoutTransform"];
/// The paradigms that qualify a computation and are none themselves.
pub(super) const MODIFIER_PARADIGMS: [&str; 9] = [
    "NumericalStable",
    "FusedComposite",
    "Quantization",
    "RandomSampling",
    "DynamicShape",
    "VariableOutput",
    "Stateful",
    "Sparse",
    "CollectiveCommunication",
];
pub(super) const ACCUMULATING_CATEGORIES: [&str; 5] =
    ["Reduction", "ReductionComposite", "Recurrence", "AtomicUpdate", "Histogram"];
/// The categories in which any output may be `data_dependent`.
pub(super) const DATA_DEPENDENT_CATEGORIES: [&str; 5] =
    ["VariableOutput", "Reduction", "ReductionComposite", "ArgReduce", "IndexGather"];

pub(super) const AXIS_NAMES: [&str; 3] = ["axis", "axes", "dim"];
/// Integer inputs of these names take no part in broadcasting.
pub(super) const INDEX_NAMES: [&str; 6] = ["axis", "axes", "dim", "indices", "offsets", "size"];
/// Each is a set of names that together give a quantization its scale.
pub(super) const SCALE_NAMES: [&[&str]; 4] = [&["scale"], &["dequant_scale"], &["deqScale"], &["x1Scale", "x2Scale"]];
/// Values of an attribute that turn the computation off.
pub(super) const BYPASS_MODES: [&str; 3] = ["none", "identity", "passthrough"];
pub(super) const ANTI_PATTERNS: [&str; 3] = ["AP-004", "AP-006", "AP-007"];
pub(super) const PLACEHOLDER_WORDS: [&str; 4] = ["todo", "fixme", "tbd", "placeholder"];
pub(super) const PLACEHOLDER_PHRASES: [&str; 4] = ["占位", "待补", "临时", "简化"];
pub(super) const PATTERNS: [&str; 10] = [
    "inject_nan_one_element",
    "single_pos_inf",
    "single_neg_inf",
    "all_pos_inf",
    "all_neg_inf",
    "all_zero",
    "all_same",
    "subnormal_only",
    "denormal_boundary",
    "min_max_alternate",
];
/// The least rtol above zero that each dtype can be expected to meet.
pub(super) const TIGHTEST_RTOL: [(&str, f64); 3] = [("float32", 1e-7), ("float16", 1e-4), ("bfloat16", 1e-3)];

pub(super) const MARKER_DTYPES: [&str; 2] = ["undefined", "max"];
pub(super) const HANDLE_DTYPES: [&str; 5] = ["string", "string_ref", "resource", "variant", "dual"];
pub(super) const MARKER_FORMATS: [&str; 5] = ["RESERVED", "ALL", "NULL", "END", "MAX"];
pub(super) const RESTRICTED_DTYPES: [&str; 8] = [
    "hifloat8",
    "float8_e5m2",
    "float8_e4m3fn",
    "float8_e8m0",
    "float6_e3m2",
    "float6_e2m3",
    "float4_e2m1",
    "float4_e1m2",
];
pub(super) const RESTRICTED_FORMATS: [&str; 5] =
    ["FRACTAL_NZ_C0_2", "FRACTAL_NZ_C0_4", "FRACTAL_NZ_C0_8", "FRACTAL_NZ_C0_16", "FRACTAL_NZ_C0_32"];
/// The chips that have the restricted dtypes and formats.
pub(super) const NEWEST_CHIPS: [&str; 2] = ["Ascend950PR", "Ascend950DT"];

/// The dtypes that only some chips have, and those chips. Nothing is known against any other dtype.
pub(super) const CHIP_DTYPES: [(&[&str], &[&str]); 4] = [
    (&["uint16", "uint32"], &["KirinX90", "Ascend910", "Ascend910B", "Ascend950PR", "Ascend950DT"]),
    (&["float64", "int64", "complex64"], &["Ascend910", "Ascend910B", "Ascend950PR", "Ascend950DT"]),
    (&["bfloat16", "int4", "uint4", "uint64", "complex128"], &["Ascend910B", "Ascend950PR", "Ascend950DT"]),
    (&RESTRICTED_DTYPES, &NEWEST_CHIPS),
];

/// Each kind of `list_length`, with its fields.
pub(super) const LIST_LENGTHS: [(&str, &[&str]); 5] = [
    ("unconstrained", &[]),
    ("fixed", &["value"]),
    ("range", &["min", "max"]),
    ("same_as", &["ref"]),
    ("expression", &["value"]),
];

/// What a kind of invariant makes of `tolerance_inherit: true`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Inherit {
    Free,
    Wanted,
    Pointless,
    Forbidden,
}

/// Each kind of invariant, with the fields that it needs.
pub(super) const INVARIANTS: [(&str, &[&str], Inherit); 17] = [
    ("elementwise_ge", &["value"], Inherit::Free),
    ("elementwise_le", &["value"], Inherit::Free),
    ("elementwise_eq", &["value"], Inherit::Free),
    ("reduce_equals", &["reducer", "axis", "value"], Inherit::Wanted),
    ("range_in", &["range"], Inherit::Free),
    ("produces_in_set", &["set"], Inherit::Pointless),
    ("equals_under_swap", &["swap"], Inherit::Free),
    ("equals_input_when_other_is_zero", &["identity_input", "zero_input"], Inherit::Free),
    ("equals_when_input_is_zero", &["value"], Inherit::Free),
    ("associative_along_batch", &[], Inherit::Wanted),
    ("idempotent", &[], Inherit::Free),
    ("monotone_along", &[], Inherit::Free),
    ("equals_input_when_other_is_identity", &[], Inherit::Free),
    ("equals_after_op", &[], Inherit::Free),
    ("shape_equals_macro", &["macro"], Inherit::Forbidden),
    ("no_leak_intermediates", &[], Inherit::Forbidden),
    ("permutation_of_input", &[], Inherit::Forbidden),
];

/// The names that the Python validator refuses in rules and formulas.
pub(super) const BANNED_NAMES: [&str; 16] = [
    "exec",
    "eval",
    "compile",
    "open",
    "input",
    "globals",
    "locals",
    "vars",
    "dir",
    "getattr",
    "setattr",
    "delattr",
    "hasattr",
    "breakpoint",
    "exit",
    "quit",
];
/// The builtins that the Python validator has.
pub(super) const PORTABLE_BUILTINS: [&str; 10] =
    ["abs", "min", "max", "range", "len", "int", "float", "bool", "tuple", "list"];
/// Builtins that some version of it may have.
pub(super) const OTHER_BUILTINS: [&str; 14] = [
    "sum",
    "round",
    "all",
    "any",
    "slice",
    "zip",
    "enumerate",
    "sorted",
    "reversed",
    "divmod",
    "pow",
    "complex",
    "str",
    "isinstance",
];
pub(super) const PORTABLE_NUMPY: [&str; 4] = ["broadcast_shapes", "reduce_shape", "promote_types", "result_type"];

/// A case that every operator of some paradigm should have.
pub(super) struct RequiredCase {
    pub paradigm: &'static str,
    pub list: &'static str,
    pub tag: &'static str,
    pub about: &'static str,
    /// A title counts if it holds one of these, whatever its case and spaces. `a+b` asks for both parts.
    pub keywords: &'static str,
}

const BOUNDARY: &str = "boundary_conditions";
const EXTREME: &str = "extreme_inputs";
const OUT_OF_BOUNDS: &str = "索引+越界|ind+outof|ind+out-of|ind+beyond|ind+toolarge";

macro_rules! required_cases {
    ($($paradigm:literal $list:ident $tag:literal $about:literal $keywords:expr;)*) => {
        &[$(RequiredCase { paradigm: $paradigm, list: $list, tag: $tag, about: $about, keywords: $keywords }),*]
    };
}

pub(super) const REQUIRED_CASES: &[RequiredCase] = required_cases! {
    "ArgReduce" EXTREME "tie_values" "ties" "tie|等值|equal|duplicate|same";
    "AtomicUpdate" BOUNDARY "index_out_of_bounds" "an index out of range" OUT_OF_BOUNDS;
    "AtomicUpdate" EXTREME "index_collision" "colliding indices" "冲突|colli|conflict|duplicate|repeated|same+ind";
    "Broadcast" BOUNDARY "broadcast_size_1" "an axis of size 1" "广播|size-1|size1|sizeone|axisof1|singleton|broadcast+1|broadcast+scalar";
    "Broadcast" BOUNDARY "broadcast_incompatible" "shapes that do not broadcast" "不兼容|不合法|不匹配|incompatible|mismatch|notbroadcast";
    "Contraction" BOUNDARY "k_zero_empty_inner_product" "an empty contracted axis" "k==0|k=0|空内积|empty+inner|empty+contract|nothing+contract|kiszero";
    "Histogram" BOUNDARY "same_bin_collision" "every value in one bin" "同一bin|onebin|samebin|singlebin";
    "IndexGather" BOUNDARY "index_out_of_bounds" "an index out of range" OUT_OF_BOUNDS;
    "IndexGather" EXTREME "all_same_index" "identical indices" "相同+索引|same+ind|identical+ind|repeated+ind|duplicate+ind|equal+ind";
    "MaskPredicate" EXTREME "mask_all_true" "a mask that is all true" "全true|all+true|every+true";
    "MaskPredicate" EXTREME "mask_all_false" "a mask that is all false" "全false|all+false|every+false";
    "NumericalStable" EXTREME "fp16_overflow_boundary" "float16 overflow" "上溢|overflow";
    "Padding" BOUNDARY "zero_padding" "no padding" "零padding|zero+pad|nopad|without+pad|pad+0";
    "Padding" BOUNDARY "oversized_padding" "oversized padding" "超大|pad+large|pad+oversize|pad+exceed|pad+huge|pad+wider";
    "Quantization" EXTREME "all_zero_input" "an input of zeros" "全零|all+zero|every+zero|zeroinput|zeros";
    "RandomSampling" EXTREME "deterministic_with_seed" "a fixed seed" "seed|deterministic";
    "Reduction" BOUNDARY "reduce_axis_size_1" "a reduced axis of size 1" "长度为1|size1|size-1|length1|oneelement|singleelement|sizeone|lengthone";
    "Reduction" BOUNDARY "rank_zero_scalar" "an input of rank 0" "rank=0|标量|rank0|rank-0|rankzero|scalar|0-d";
    "Reduction" BOUNDARY "empty_tensor" "an input without elements" "空tensor|空张量|empty|noelements|norows";
    "ScatterUpdate" BOUNDARY "index_out_of_bounds" "an index out of range" OUT_OF_BOUNDS;
    "SlidingWindow" BOUNDARY "stride_gt_kernel" "a stride above the kernel size" "stride+kernel|stride+window";
    "SortSelect" BOUNDARY "k_zero" "k = 0" "k=0|k==0|kiszero|kis0";
    "SortSelect" BOUNDARY "k_eq_n" "k = N" "k=n|k==n|kequals|whole";
    "Spectral" BOUNDARY "length_power_of_two" "a length that is a power of two" "2幂次|power+two|power+2";
    "Spectral" BOUNDARY "length_not_power_of_two" "a length that is no power of two" "非2幂次|no+power|oddlength|prime";
    "Stateful" BOUNDARY "state_persists_across_calls" "state that is kept between calls" "跨调用|状态保持|state+call|state+persist";
    "VariableOutput" BOUNDARY "empty_output" "an empty output" "空输出|empty|nothing";
    "VariableOutput" BOUNDARY "full_output" "an output at its bound" "满输出|full|bound|nozeros|all+nonzero|all+non-zero";
    "VariableOutput" BOUNDARY "normal_sparse" "an output between the two" "稀疏|sparse|some|half|partial";
};
