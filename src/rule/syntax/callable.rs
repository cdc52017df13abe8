//! Everything that a rule may call.

const MANY: usize = usize::MAX;

pub(in crate::rule) struct Signature {
    /// Every spelling, the usual one first.
    pub names: &'static [&'static str],
    pub least: usize,
    pub most: usize,
    pub keywords: &'static [&'static str],
}

macro_rules! callables {
    ($kind:ident { $($variant:ident $names:expr, $least:literal..=$most:expr, $keywords:expr;)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(in crate::rule) enum $kind {
            $($variant,)*
        }

        impl $kind {
            pub(super) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(in crate::rule) fn signature(self) -> Signature {
                match self {
                    $(Self::$variant => Signature { names: &$names, least: $least, most: $most, keywords: &$keywords },)*
                }
            }
        }
    };
}

callables!(Function {
    Len ["len"], 1..=1, [];
    Abs ["abs"], 1..=1, [];
    Min ["min"], 1..=MANY, ["default"];
    Max ["max"], 1..=MANY, ["default"];
    Sum ["sum"], 1..=2, ["start"];
    Range ["range"], 1..=3, [];
    Tuple ["tuple"], 0..=1, [];
    List ["list"], 0..=1, [];
    Int ["int"], 1..=1, [];
    Float ["float"], 1..=1, [];
    Bool ["bool"], 1..=1, [];
    Round ["round"], 1..=2, [];
    Divmod ["divmod"], 2..=2, [];
    Zip ["zip"], 0..=MANY, ["strict"];
    Enumerate ["enumerate"], 1..=2, ["start"];
    Sorted ["sorted"], 1..=1, ["reverse"];
    Reversed ["reversed"], 1..=1, [];
    All ["all"], 1..=1, [];
    Any ["any"], 1..=1, [];
    BroadcastShapes ["np.broadcast_shapes"], 1..=MANY, [];
    ReduceShape ["np.reduce_shape"], 1..=1, ["axis", "keepdims"];
    NumpyProd ["np.prod", "prod"], 1..=1, [];
    Prod ["math.prod"], 1..=1, ["start"];
    Ceil ["math.ceil"], 1..=1, [];
    Floor ["math.floor"], 1..=1, [];
    NumpyCeil ["np.ceil"], 1..=1, [];
    NumpyFloor ["np.floor"], 1..=1, [];
    PromoteTypes ["np.promote_types"], 2..=2, [];
    ResultType ["np.result_type"], 1..=MANY, [];
    Rank ["rank"], 1..=1, [];
});

callables!(Method {
    Append ["append"], 1..=1, [];
    Insert ["insert"], 2..=2, [];
    Pop ["pop"], 0..=1, [];
    Extend ["extend"], 1..=1, [];
    Index ["index"], 1..=1, [];
});
