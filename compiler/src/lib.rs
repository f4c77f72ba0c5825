//! A render graph compiler.
