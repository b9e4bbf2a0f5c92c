use farfield_engine::GridSpec;
use farfield_geometry::*;
use farfield_parallel::Cpu;
use farfield_raster::{Appearance, Confidence, FeatureImage, FeatureValues, Raster};
use farfield_sim::{Rig, Thing, World};

#[test]
fn any_finite_camera_and_any_readings_give_an_answer_in_range() {
    let shot = World::open(1).with(Thing::bale(5.0, 0.0)).shoot(&Rig::new(96, 72));
    let mut with_a_plane = 0;
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut size =
            || if random.bool() { (96, 72) } else { (random.usize(1..5).pow(3), random.usize(1..5).pow(3)) };
        let [(width, height), range_size, mask_size] = [size(), size(), size()];
        let mut odd = |usual: f32| {
            let odd = [0.0, 1e-38, 1e-6, 0.3, 90.0, 1e6, 3e38][random.usize(..7)];
            if random.u8(..8) == 0 { odd } else { usual }
        };
        let mounting = Mounting {
            height_m: odd(1.5),
            pitch_deg: odd(8.0),
            roll_deg: -odd(0.0),
            yaw_deg: odd(0.0),
            forward_m: -odd(0.0),
            left_m: odd(0.0),
        };
        let camera = Camera {
            focal_x_px: odd(83.0).max(1e-38),
            focal_y_px: odd(83.0).max(1e-38),
            centre_x_px: odd(47.5),
            centre_y_px: -odd(-35.5),
            baseline_m: odd(0.5),
            near_range_m: Some(odd(10.0).max(1e-38)),
            mounting: (seed % 2 == 0).then_some(mounting),
            ..Camera::default()
        };
        let scale = odd(1.0);
        let spec = GridSpec {
            resolution_m: odd(1.0).clamp(0.3, 100.0),
            length_m: odd(20.0).clamp(0.01, 60.0),
            width_m: 20.0,
            origin_m: [None; 2],
        };
        let spoilt = [0, 20, 255][random.usize(..3)];
        let depth_m = shot
            .depth_m
            .map(|depth_m| if random.u8(..) < spoilt { f32::from_bits(random.u32(..)) } else { depth_m });
        let readings = Readings {
            samples: Samples::F32(depth_m.resized(range_size.0, range_size.1)),
            scale,
            from_jpeg: false,
        };
        let ranges = [
            Some(Range::Depth(readings.clone())),
            Some(Range::Disparity(readings)),
            Some(Range::Right(shot.right.borrowed().resized(width, height))),
            None,
        ];
        let mut mask = || {
            random
                .bool()
                .then(|| Raster::from_fn(mask_size.0, mask_size.1, |_, _| random.u8(..40).saturating_sub(37)))
        };
        let (labels, ignore) = (mask(), mask());
        let sensors = Sensors {
            range: random.choice(ranges).unwrap(),
            camera: Some(camera),
            labels,
            ignore,
            ..Sensors::default()
        };
        let appearance = if seed % 5 == 0 {
            let values = FeatureValues::Bytes(vec![7; width * height].into());
            Appearance::Features(FeatureImage { space: "odd".into(), width, height, depth: 1, values })
        } else {
            Appearance::Colour(shot.left.borrowed().resized(width, height))
        };

        let observation = crate::observe(&appearance, &sensors, Cpu::best());
        let near = &observation.near;
        let mut noise = || Raster::from_fn(width, height, |_, _| random.u8(..));
        let mut confidence = Confidence { ground: noise(), obstacle: noise() };
        near.impose(&mut confidence, Cpu::best());
        near.blank_ignored(&mut confidence, Cpu::best());
        let grid = observation.evidence(&confidence).cost_grid(&spec);
        assert!(grid.cells.iter().all(|cost| (-1..=100).contains(cost)), "seed {seed}");
        assert!(near.labels.iter().flat_map(Raster::pixels).all(|&label| label <= 2), "seed {seed}");
        assert!(near.horizon(0).iter().flatten().all(|row| row.is_finite()), "seed {seed}");
        if let Some(plane) = near.plane {
            assert!(
                (plane.camera_height_m + plane.pitch_deg() + plane.roll_deg()).is_finite(),
                "seed {seed}"
            );
            with_a_plane += 1;
        } else if sensors.range.is_some() {
            assert!(
                near.fault.is_some() && grid.cells.iter().all(|cost| !(0..50).contains(cost)),
                "seed {seed}"
            );
        }
    }
    assert!(with_a_plane > 50, "{with_a_plane}");
}
