//! Executes Framewright render graphs on a vulkano device.
