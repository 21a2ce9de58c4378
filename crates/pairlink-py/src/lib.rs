//! The native part of the Python package, `pairlink._native`. The Python sources are under `python/`.

#![cfg(feature = "python")]
#![allow(unnameable_types, reason = "only Python names them")]

mod call;
mod compare;
mod explanation;
mod fitted_model;
mod frame;
mod graphs;
mod hints;
mod input;
mod message_queue;
mod model;
mod options;
mod table;
mod threads;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        compare::{compare, comparison_parts, comparison_table},
        explanation::Explanation,
        frame::{Frame, float_name},
        graphs::{Split, embed, find_node_file, split},
        model::{Model, Request, check_scoring, fit, load, methods},
    };

    #[pymodule_init]
    fn add_constants(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("DEFAULT_METHOD", pairlink::registry::default_method().name())?;
        module.add("DEFAULT_EMBEDDING", pairlink::workflow::method::DEFAULT_EMBEDDING)
    }
}
