use farfield_parallel::Cpu;
use farfield_terrain::{Job, Learned, Memory, Method, Outcome, Ranked, Scene, Space, Stage, Unteachable};

/// The same method, but it asks for no embedding, and so is shown none.
pub(crate) struct WithoutEncoder<'a>(pub &'a dyn Method);

impl Method for WithoutEncoder<'_> {
    fn reads_description(&self) -> bool {
        false
    }

    fn space(&self, scene: &Scene) -> Space {
        self.0.space(scene)
    }

    fn train(&self, scene: &Scene, cpu: Cpu) -> Result<Learned, Unteachable> {
        self.0.train(scene, cpu)
    }

    fn rank(&self, scene: &Scene, memory: &Memory, limit: usize, cpu: Cpu) -> Vec<Ranked> {
        self.0.rank(scene, memory, limit, cpu)
    }

    fn classify(&self, scene: &Scene, job: Job, on_stage: &mut dyn FnMut(Stage)) -> Outcome {
        self.0.classify(scene, job, on_stage)
    }
}
