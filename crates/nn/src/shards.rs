//! Inference over many items, in batches sized for the device.

use burn::tensor::Device;
use pairlink_core::{Result, Run};
use rayon::prelude::*;

/// The batch size for inference: how many items one forward pass takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shards {
    /// The batch size on the CPU, which should keep a forward pass within the cache.
    pub cpu_item_count: usize,
    /// The number of floats that an item adds to the largest tensor of a pass. It determines the batch size on a GPU.
    pub floats_per_item: usize,
}

impl Shards {
    /// Returns the batch size on `device`, assuming that every thread of the current pool runs one batch at a time.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    pub fn compute_size(self, device: &Device) -> usize {
        #[cfg(feature = "gpu")]
        if let Some(bytes) = crate::gpu::get_max_buffer_size(device) {
            /// Larger batches would not raise GPU utilisation, and would leave fewer threads to sample contexts.
            const MAX_ITEM_COUNT: usize = 16_384;
            /// The approximate memory of a forward pass, as a multiple of its largest tensor.
            const TENSORS_PER_BATCH: usize = 4;
            let max_float_count =
                bytes as usize / size_of::<f32>() / (TENSORS_PER_BATCH * rayon::current_num_threads());
            return (max_float_count / self.floats_per_item.max(1)).clamp(1, MAX_ITEM_COUNT);
        }
        self.cpu_item_count
    }

    /// Calls `process` on each batch of `items`, on the threads of `run`, and concatenates the results in order.
    ///
    /// # Errors
    /// Returns an error of `process`, or [`Error::Cancelled`](pairlink_core::Error::Cancelled) if `run` is cancelled.
    pub fn map<T: Sync, R: Send>(
        self,
        items: &[T],
        device: &Device,
        run: &Run,
        process: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
    ) -> Result<Vec<R>> {
        run.install(|| {
            let shards = items.par_chunks(self.compute_size(device)).with_max_len(1);
            let results =
                shards.map(|shard| run.check_cancelled().and_then(|()| process(shard))).collect::<Result<Vec<_>>>()?;
            Ok(results.into_iter().flatten().collect())
        })
    }
}
