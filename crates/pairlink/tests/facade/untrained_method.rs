//! A method without training, for tests that define only a model.

/// Implements `Method` for a type that is its own model.
macro_rules! impl_untrained_method {
    ($method:ty, $name:literal, scores_new_nodes: $scores_new_nodes:literal) => {
        impl pairlink::core::Method for $method {
            const NAME: &'static str = $name;
            const SUMMARY: &'static str = "A method for a test.";
            const SCORES_NEW_NODES: bool = $scores_new_nodes;
            type Model = Self;

            fn fit(&self, _: &pairlink::core::TrainSet, _: &pairlink::Run) -> pairlink::core::Result<Self> {
                Ok(self.clone())
            }

            fn load(&self, _: &pairlink::core::ModelReader, _: &pairlink::Run) -> pairlink::core::Result<Self> {
                Ok(self.clone())
            }
        }
    };
}

pub(crate) use impl_untrained_method;
