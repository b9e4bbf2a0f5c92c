/// A patch of mud, which lies as flat as the ground around it.
#[derive(Clone, Copy, Debug)]
pub struct Mud {
    pub centre_m: [f32; 2],
    /// Along x and y.
    pub radii_m: [f32; 2],
}

impl Mud {
    /// It is an ellipse with a wavy edge.
    pub fn holds(&self, place_m: [f32; 2]) -> bool {
        let [x, y] = [0, 1].map(|axis| (place_m[axis] - self.centre_m[axis]) / self.radii_m[axis]);
        let reach = x * x + y * y;
        reach < 1.2 && reach < 1.0 + 0.12 * (0.9 * place_m[1]).sin() + 0.08 * (1.3 * place_m[0]).sin()
    }
}
