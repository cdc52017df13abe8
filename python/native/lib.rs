//! Links the library as Python's extension module. The program links the same compiled library, so a wheel builds it once.

use specchk as _;
