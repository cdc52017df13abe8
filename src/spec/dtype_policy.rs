//! `dtype_policy`: the combinations of dtypes that the operator supports, and the dtype that it sums in.

use super::vocabulary::usual_dtype;
use super::{Spec, TensorSide};
use crate::yaml::Field;

#[derive(Debug)]
pub(crate) struct DtypePolicy<'a> {
    /// The whole section.
    pub field: Field<'a>,
    /// The list that [`DtypePolicy::combinations`] reads.
    pub combination_list: Field<'a>,
    pub accumulator_dtype: Field<'a>,
}

/// One row of `supported_combinations`. Each side maps the names of tensors to dtypes.
#[derive(Debug)]
pub(crate) struct Combination<'a> {
    pub inputs: Field<'a>,
    pub outputs: Field<'a>,
}

/// The dtype that one combination gives one tensor.
#[derive(Debug)]
pub(crate) struct ListedDtype<'a> {
    pub tensor: Field<'a>,
    pub dtype: Field<'a>,
}

impl Spec {
    pub(crate) fn dtype_policy(&self) -> DtypePolicy<'_> {
        let field = self.root().get("dtype_policy");
        let mut fields = field.reader();
        DtypePolicy {
            field,
            combination_list: fields.get("supported_combinations"),
            accumulator_dtype: fields.get("accumulator_dtype"),
        }
    }
}

impl<'a> DtypePolicy<'a> {
    pub(crate) fn combinations(&self) -> impl Iterator<Item = Combination<'a>> + use<'a> {
        self.combination_list.items().map(|row| {
            let mut fields = row.reader();
            Combination { inputs: fields.get("inputs"), outputs: fields.get("outputs") }
        })
    }

    /// What all the combinations list for the inputs, or for the outputs.
    pub(crate) fn listed_dtypes(&self, side: TensorSide) -> impl Iterator<Item = ListedDtype<'a>> + use<'a> {
        let entries = self.combinations().flat_map(move |combination| combination.side(side).entries());
        entries.map(|(tensor, dtype)| ListedDtype { tensor, dtype })
    }

    /// Every dtype that the combinations list: those of the inputs, and then those of the outputs.
    pub(crate) fn all_dtypes(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.listed_dtypes(TensorSide::Input).chain(self.listed_dtypes(TensorSide::Output)).map(|listed| listed.dtype)
    }
}

impl<'a> Combination<'a> {
    fn side(&self, side: TensorSide) -> &Field<'a> {
        match side {
            TensorSide::Input => &self.inputs,
            TensorSide::Output => &self.outputs,
        }
    }

    /// The dtype of one tensor, as it is written.
    pub(crate) fn dtype_of(&self, side: TensorSide, name: &str) -> Option<&'a str> {
        self.side(side).node?.get(name)?.written()
    }

    /// The name of each input, with its dtype in the usual spelling.
    pub(crate) fn input_dtypes(&self) -> Vec<(&'a str, &'a str)> {
        self.inputs
            .entries()
            .filter_map(|(name, dtype)| Some((name.written()?, usual_dtype(dtype.written()?))))
            .collect()
    }
}
