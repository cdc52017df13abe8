//! What a caller says about tolerances, on the command line or through the API.

/// Choices that outrank a spec's tolerances. The default changes nothing.
#[derive(Debug, Clone, Default)]
pub struct Tolerance {
    pub(crate) standard: Option<String>,
    /// An output's name, and its standard.
    pub(crate) output_standards: Vec<(String, String)>,
    pub(crate) preset: Option<String>,
    pub(crate) params: Vec<(String, String)>,
}

impl Tolerance {
    /// Selects a standard, such as `allclose` or `cosine`. `q=quant` selects one for the output `q` alone.
    pub fn standard(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        match name.rsplit_once('=') {
            Some((output, standard)) => self.output_standards.push((output.to_owned(), standard.to_owned())),
            None => self.standard = Some(name),
        }
        self
    }

    /// Selects `baseline`, unless a standard has been named.
    pub(crate) fn or_baseline(self) -> Self {
        if self.standard.is_none() { self.standard("baseline") } else { self }
    }

    /// Selects a preset, such as `torch` or `cann`.
    pub fn preset(self, name: impl Into<String>) -> Self {
        Self { preset: Some(name.into()), ..self }
    }

    /// Sets one parameter of the standard that applies, such as `rtol`.
    pub fn param(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.params.push((name.into(), value.to_string()));
        self
    }
}
