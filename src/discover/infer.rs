//! Finds the dtype and the shape of files that do not state them. It never guesses.

use std::path::Path;

use super::Entry;
use crate::context::Context;
use crate::diagnostic::{Error, Reason, Result, Warning, WarningCode};
use crate::dtype::{Dtype, Scalar};
use crate::formats::StoredTensor;
use crate::tensor::{Notation, Tensor, element_count};
use crate::words::{DisplayEscaped, bracketed, counted, series};

/// Where a dtype came from that the file's content does not state.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DtypeSource {
    FileName,
    /// Such as `--dtype` or `the golden`.
    Other(&'static str),
}

const FILE_NAME: &str = "the file's name";

impl DtypeSource {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::FileName => FILE_NAME,
            Self::Other(words) => words,
        }
    }
}

/// Something that the user said about a file.
#[derive(Clone)]
pub(crate) struct UserHint<T> {
    pub value: T,
    /// Such as `--dtype`.
    pub source: &'static str,
    /// It was said of this very output, and not of every output that needs it.
    pub is_specific: bool,
}

#[derive(Clone, Default)]
pub(crate) struct TypeHints {
    pub dtype: Option<UserHint<Dtype>>,
    pub golden_dtype: Option<UserHint<Dtype>>,
    pub shape: Option<UserHint<Vec<u64>>>,
    /// The output may be larger than its golden.
    pub may_be_larger: bool,
}

/// What the spec says of an output. It is asked only when a file needs it.
#[derive(Default)]
pub(crate) struct DeclaredType {
    pub dtypes: Vec<Dtype>,
    pub shape: Option<Vec<u64>>,
}

/// An opened file on its way to being a tensor.
pub(crate) struct UntypedTensor {
    stored: StoredTensor,
    /// With its source, unless the file states it.
    dtype: Option<(Dtype, Option<DtypeSource>)>,
    shape: Option<(Vec<u64>, &'static str)>,
    /// The dtype in the file's name, if specchk lacks it. Only the user may then say how to read the file.
    foreign_dtype: Option<String>,
}

pub(crate) struct TypedTensor {
    pub tensor: Tensor<'static>,
    pub dtype_source: Option<DtypeSource>,
    /// False for a raw file that is flat because nothing gave it a shape.
    pub has_stated_shape: bool,
    pub notation: Notation,
}

impl UntypedTensor {
    /// Applies what the user said, and then what the file's name says.
    pub(crate) fn new(
        entry: &Entry,
        stored: StoredTensor,
        dtype: Option<&UserHint<Dtype>>,
        shape: Option<&UserHint<Vec<u64>>>,
    ) -> Self {
        let is_complete = stored.dtype().is_some() && stored.shape().is_some();
        let name = entry.name_by_file.as_ref().filter(|_| entry.name.dtype.is_none()).unwrap_or(&entry.name);
        let (named_dtype, named_shape) = if is_complete { (None, None) } else { (name.dtype, name.shape.clone()) };
        // Text states no dtype of its own, so its name outranks what its numbers imply.
        let own_dtype = named_dtype.map(|dtype| (dtype, Some(DtypeSource::FileName)));
        let own_dtype = own_dtype.or(stored.dtype().map(|dtype| (dtype, None)));
        let hinted_dtype = dtype.filter(|hint| {
            hint.is_specific
                || own_dtype.is_none() && name.foreign_dtype().is_none() && stored.can_be_read_as(hint.value)
        });
        let hinted_dtype = hinted_dtype.filter(|hint| own_dtype != Some((hint.value, None)));

        let text_count = stored.text_shape().map(|shape| element_count(&shape));
        let fits_text = |shape: &[u64]| text_count.is_none_or(|count| count == element_count(shape));
        let hinted_shape = shape.filter(|hint| hint.is_specific || named_shape.is_none() && fits_text(&hint.value));
        let shape = stored.shape().map(|shape| (shape.to_vec(), "its header"));
        let shape = shape.or(hinted_shape.map(|hint| (hint.value.clone(), hint.source)));
        Self {
            dtype: hinted_dtype.map(|hint| (hint.value, Some(DtypeSource::Other(hint.source)))).or(own_dtype),
            shape: shape.or(named_shape.map(|shape| (shape, FILE_NAME))),
            foreign_dtype: name.foreign_dtype().map(str::to_owned),
            stored,
        }
    }

    /// Gives text the shape of its rows, if nothing has given it another.
    fn shape_by_rows(&mut self) {
        self.shape = self.shape.take().or_else(|| Some((self.stored.text_shape()?, "its rows")));
    }

    /// An output's rows and columns are its shape, unless they only fold the leading axes of the expected one.
    fn keep_rows_unless_folding(&mut self, expected: Option<&[u64]>) {
        if let Some([rows, columns]) = self.stored.text_shape().as_deref()
            && let Some(expected) = expected
            && element_count(expected) == rows * columns
            && expected.last() != Some(columns)
        {
            self.shape_by_rows();
        }
    }

    fn count(&self) -> Option<u64> {
        let flat = || self.stored.raw_count(self.dtype?.0);
        self.shape.as_ref().map(|(shape, _)| element_count(shape)).or_else(flat)
    }

    /// Takes the dtype if just one of the candidates can be stored this way.
    fn choose(&mut self, candidates: impl Iterator<Item = Dtype>, count: Option<u64>, source: &'static str) {
        if self.dtype.is_some() || self.foreign_dtype.is_some() {
            return;
        }
        let mut fitting: Vec<Dtype> = candidates.filter(|&dtype| self.stored.could_be(dtype, count)).collect();
        fitting.dedup();
        if let [dtype] = fitting[..] {
            self.dtype = Some((dtype, Some(DtypeSource::Other(source))));
        }
    }

    fn choose_by_storage(&mut self) {
        let types_with_own_form = [Dtype::Bfloat16, Dtype::Float8E5m2, Dtype::Complex32];
        if self.stored.shape().is_some() {
            self.choose(types_with_own_form.into_iter(), None, "how numpy saved it");
        }
    }

    fn follow(&mut self, partner: &Self, count: Option<u64>, source: &'static str) {
        // What written numbers imply says nothing of how a kernel stored them.
        let dtype = partner.dtype.filter(|(_, source)| source.is_some() || !partner.stored.has_implied_dtype());
        self.choose(dtype.map(|(dtype, _)| dtype).into_iter(), count, source);
    }

    fn stated(mut self) -> (Option<Vec<u64>>, Option<Dtype>) {
        self.choose_by_storage();
        self.shape_by_rows();
        // Written numbers do not say what type the operator was given them in.
        let dtype = self.dtype.filter(|(_, source)| source.is_some() || !self.stored.has_implied_dtype());
        (self.shape.map(|(shape, _)| shape), dtype.map(|(dtype, _)| dtype))
    }

    /// With no partner and no spec.
    pub(crate) fn alone(mut self) -> Result<TypedTensor> {
        self.choose_by_storage();
        self.finish(Some("`--dtype DTYPE`".to_owned()))
    }

    /// `setting` says how the user could give the dtype.
    fn finish(mut self, setting: Option<String>) -> Result<TypedTensor> {
        self.shape_by_rows();
        let Some((dtype, dtype_source)) = self.dtype else {
            if let Some(name) = &self.foreign_dtype {
                let predicate = format!("is named for the dtype `{name}`, which specchk cannot read");
                return Err(Error::in_file(Reason::AmbiguousDtype, &self.stored.label, predicate).with_fix(
                    "save it as float32, or correct its name; `specchk explain dtypes` lists the known ones",
                ));
            }
            let setting = setting.map(|setting| format!("give {setting}, or ")).unwrap_or_default();
            let fitting = || Dtype::all().filter(|&dtype| self.stored.could_be(dtype, self.count()));
            let is_narrow = self.stored.shape().is_some() && fitting().next().is_some();
            let choices = if is_narrow { format!("; it could be {}", series(fitting(), "or")) } else { String::new() };
            let predicate = format!("holds {}, and nothing settles their dtype{choices}", self.stored.describe());
            return Err(Error::in_file(Reason::AmbiguousDtype, &self.stored.label, predicate)
                .with_fix(format!("{setting}end the file's name with the dtype, as in `y_float8_e4m3fn`")));
        };
        let (has_stated_shape, notation) = (self.shape.is_some(), self.stored.notation(dtype_source.is_some())?);
        Ok(TypedTensor {
            tensor: self.stored.into_tensor(dtype, self.shape)?,
            dtype_source,
            has_stated_shape,
            notation,
        })
    }
}

/// ml_dtypes' `float8_e4m3` has 14 codes for NaN, and 12 of them are large numbers in the far commoner `e4m3fn`.
pub(crate) fn doubtful_e4m3_warning(
    dtype: Dtype,
    source: Option<DtypeSource>,
    nan: u64,
    file: &Path,
) -> Option<Warning> {
    (dtype == Dtype::Float8E4m3 && source == Some(DtypeSource::FileName) && nan > 0).then(|| {
        let message = format!(
            "{} holds NaN as the float8_e4m3 that its name says; if its writer meant float8_e4m3fn, name it so",
            file.display_escaped()
        );
        Warning::new(WarningCode::DtypeInName, message)
    })
}

pub(crate) fn refuse_another_shape(stored: &StoredTensor, hint: Option<&UserHint<Vec<u64>>>) -> Result<()> {
    let Some((hint, own)) = hint.zip(stored.shape()).filter(|(hint, own)| hint.is_specific && hint.value != *own)
    else {
        return Ok(());
    };
    let predicate = format!("has the shape {}, but {} says {}", bracketed(own), hint.source, bracketed(&hint.value));
    Err(Error::in_file(Reason::BadUsage, &stored.label, predicate).with_fix("give a shape only for raw files"))
}

/// Types an output and its golden, each of which may say what the other does not.
pub(crate) fn infer_pair(
    (actual_entry, actual): (&Entry, StoredTensor),
    (golden_entry, golden): (&Entry, StoredTensor),
    hints: &TypeHints,
    declared: impl FnOnce() -> DeclaredType,
    setting: impl Fn(&str) -> Option<String>,
) -> Result<(TypedTensor, TypedTensor)> {
    if golden.shape().is_some() {
        refuse_another_shape(&actual, hints.shape.as_ref())?;
    }
    let are_same_integers = golden.dtype().is_some_and(Dtype::is_integer) && golden.dtype() == actual.dtype();
    let are_same_integers = are_same_integers && !actual.has_implied_dtype() && !golden.has_implied_dtype();
    let inherited =
        hints.dtype.clone().map(|hint| UserHint { is_specific: hint.is_specific && are_same_integers, ..hint });
    // A golden that is smaller than the output has a shape of its own.
    let golden_shape = hints.shape.as_ref().filter(|_| !hints.may_be_larger || actual.shape().is_some());
    let mut golden =
        UntypedTensor::new(golden_entry, golden, hints.golden_dtype.as_ref().or(inherited.as_ref()), golden_shape);
    let mut actual = UntypedTensor::new(actual_entry, actual, hints.dtype.as_ref(), hints.shape.as_ref());

    if [&actual, &golden].iter().any(|side| side.dtype.is_none() || side.shape.is_none()) {
        let declared = declared();
        let expected = golden.shape.as_ref().map(|(shape, _)| shape.clone()).or_else(|| declared.shape.clone());
        actual.keep_rows_unless_folding(expected.as_deref());
        share_shapes(&mut actual, &mut golden, &declared, hints.may_be_larger);
        if actual.shape.is_none() || golden.shape.is_none() {
            // Of two texts, a table says more than a single column does.
            let is_table = |side: &UntypedTensor| side.stored.text_shape().map(|shape| shape.len() > 1);
            if is_table(&actual) >= is_table(&golden) { &mut actual } else { &mut golden }.shape_by_rows();
            share_shapes(&mut actual, &mut golden, &declared, hints.may_be_larger);
        }
        let partner_count = |partner: &UntypedTensor| partner.count().filter(|_| !hints.may_be_larger);
        let counts = |actual: &UntypedTensor, golden: &UntypedTensor| {
            (actual.count().or(partner_count(golden)), golden.count().or(partner_count(actual)))
        };
        let (actual_count, golden_count) = counts(&actual, &golden);
        actual.choose(declared.dtypes.iter().copied(), actual_count, "the spec");
        golden.choose(declared.dtypes.iter().copied(), golden_count, "the spec");
        for _ in 0..2 {
            let (actual_count, golden_count) = counts(&actual, &golden);
            actual.follow(&golden, actual_count, "the golden");
            golden.follow(&actual, golden_count, "the output");
            [&mut actual, &mut golden].into_iter().for_each(UntypedTensor::choose_by_storage);
        }
        // A raw output that fits no dtype has the wrong size, and the error then says which size the spec's dtype takes.
        if let ([only], None, None, None) =
            (&declared.dtypes[..], actual.dtype, actual.stored.shape(), &actual.foreign_dtype)
        {
            actual.dtype = Some((*only, Some(DtypeSource::Other("the spec"))));
        }
    }
    match_whole_numbers(&mut actual, &mut golden);
    Ok((actual.finish(setting("dtype"))?, golden.finish(setting("golden_dtype"))?))
}

/// `%g` prints whole floats as integers, and `np.savetxt` prints integers as floats. An integer output is compared
/// exactly, and only with integers.
fn match_whole_numbers(actual: &mut UntypedTensor, golden: &mut UntypedTensor) {
    let is_open =
        |side: &UntypedTensor| side.stored.is_text_of_whole_numbers() && matches!(side.dtype, Some((_, None)));
    let is_integer = |side: &UntypedTensor| side.dtype.is_some_and(|(dtype, _)| dtype.is_integer());
    let of_kind = |is_integer| Some((if is_integer { Dtype::Int64 } else { Dtype::Float64 }, None));
    if is_open(golden) && is_integer(actual) {
        golden.dtype = of_kind(true);
    } else if is_open(actual) && !is_open(golden) {
        actual.dtype = of_kind(is_integer(golden));
    }
}

fn share_shapes(actual: &mut UntypedTensor, golden: &mut UntypedTensor, declared: &DeclaredType, may_be_larger: bool) {
    let from =
        |partner: &UntypedTensor, source| Some((partner.shape.as_ref().filter(|_| !may_be_larger)?.0.clone(), source));
    let from_spec = || declared.shape.clone().map(|shape| (shape, "the spec's rule"));
    let (from_golden, from_actual) = (from(golden, "the golden"), from(actual, "the output"));
    actual.shape = actual.shape.take().or(from_golden).or_else(from_spec);
    golden.shape = golden.shape.take().or(from_actual).or_else(|| from_spec().filter(|_| !may_be_larger));
}

/// Types a tensor that has no partner in a file: an input, or an output whose golden a formula makes.
pub(crate) fn infer_alone(
    entry: &Entry,
    stored: StoredTensor,
    hints: &TypeHints,
    declared: impl FnOnce() -> Result<DeclaredType>,
    setting: Option<String>,
) -> Result<TypedTensor> {
    refuse_another_shape(&stored, hints.shape.as_ref())?;
    let mut untyped = UntypedTensor::new(entry, stored, hints.dtype.as_ref(), hints.shape.as_ref());
    let has_implied_dtype = untyped.stored.has_implied_dtype() && matches!(untyped.dtype, Some((_, None)));
    if untyped.dtype.is_none() || untyped.shape.is_none() || has_implied_dtype {
        let declared = declared()?;
        // Written numbers do not say what type they were held in. An integer type would not hold a fraction.
        if let ([only], true) = (&declared.dtypes[..], has_implied_dtype)
            && (!only.is_integer() || untyped.stored.dtype().is_some_and(Dtype::is_integer))
        {
            untyped.dtype = Some((*only, Some(DtypeSource::Other("the spec or the formula"))));
        }
        untyped.keep_rows_unless_folding(declared.shape.as_deref());
        untyped.shape = untyped
            .shape
            .or(declared.shape.filter(|_| !hints.may_be_larger).map(|shape| (shape, "the spec or the formula")));
        untyped.choose(declared.dtypes.iter().copied(), untyped.count(), "the spec or the formula");
        untyped.choose_by_storage();
        if let ([only], None, None, None) =
            (&declared.dtypes[..], untyped.dtype, untyped.stored.shape(), &untyped.foreign_dtype)
        {
            untyped.dtype = Some((*only, Some(DtypeSource::Other("the spec or the formula"))));
        }
    }
    untyped.finish(setting)
}

/// A third party's result is laid out as the output is, unless it says otherwise.
pub(crate) fn infer_third_party(
    entry: &Entry,
    stored: StoredTensor,
    actual: &Tensor,
    stored_dtype: Option<Dtype>,
) -> Result<Tensor<'static>> {
    let is_specific = stored.dtype().is_some_and(Dtype::is_integer) && stored.dtype() == stored_dtype;
    // Written numbers do not say what type they were held in.
    let is_specific =
        is_specific || stored.has_implied_dtype() && entry.name.dtype.is_none() && actual.dtype.is_real_float();
    let dtype = UserHint { value: actual.dtype, source: "the output", is_specific };
    let shape = UserHint { value: actual.shape.clone(), source: "the output", is_specific: false };
    Ok(UntypedTensor::new(entry, stored, Some(&dtype), Some(&shape)).alone()?.tensor)
}

/// The shape and the dtype that a tensor file's header or name states.
pub(crate) fn header_of(entry: &Entry) -> Result<(Option<Vec<u64>>, Option<Dtype>)> {
    Ok(UntypedTensor::new(entry, entry.open()?, None, None).stated())
}

/// A tensor that has no partner. A raw file takes this shape.
pub(crate) fn open_without_partner(entry: &Entry, shape: &[u64]) -> Result<Tensor<'static>> {
    let shape = UserHint { value: shape.to_vec(), source: "the output", is_specific: false };
    let untyped = UntypedTensor::new(entry, entry.open()?, None, Some(&shape).filter(|hint| !hint.value.is_empty()));
    untyped.alone().map(|typed| typed.tensor).map_err(|error| match error.reason() {
        Reason::AmbiguousDtype => error.with_fix("end the file's name with its dtype, as in `mask_bool.bin`"),
        _ => error,
    })
}

/// Reads a list of lengths from a tensor file.
pub(crate) fn read_lengths(path: &Path) -> Result<Vec<u64>> {
    const MAX_LENGTHS: u64 = 1 << 24;
    let stored = open_without_partner(&Entry::only(path)?, &[])?;
    if stored.len() > MAX_LENGTHS {
        let predicate = format!("holds {}, past the limit of 2^24", counted(stored.len(), "length"));
        return Err(Error::in_file(Reason::LimitExceeded, path, predicate).with_fix("give a mask instead"));
    }
    let tensor = stored.to_seekable(&Context::default())?;
    let not_lengths = |found: String| {
        Error::in_file(Reason::BadUsage, path, format!("holds {found} where lengths are needed"))
            .with_fix("save one whole number, 0 or more, for each index of axis 0")
    };
    if tensor.shape.iter().filter(|&&size| size != 1).count() > 1 {
        return Err(not_lengths(format!("{} shaped {}", counted(tensor.len(), "value"), bracketed(&tensor.shape))));
    }
    let length = |value: Scalar| match value {
        Scalar::Int(length) if length >= 0 => Ok(length as u64),
        Scalar::Float(length) if length >= 0.0 && length.fract() == 0.0 => Ok(length as u64),
        _ => Err(not_lengths(value.to_string())),
    };
    let (mut lengths, dtype) = (Vec::with_capacity(tensor.len() as usize), tensor.dtype);
    tensor.for_each_piece(|bytes| {
        (0..bytes.len() / dtype.width())
            .try_for_each(|at| length(dtype.decode(bytes, at)).map(|value| lengths.push(value)))
    })?;
    stored.verify()?;
    Ok(lengths)
}
