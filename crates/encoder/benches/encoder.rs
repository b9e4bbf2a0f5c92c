//! The fastest of many runs on one core, in milliseconds. `tools/measure encoder` sets the first beside ONNX Runtime.

use std::hint::black_box;
use std::time::Instant;

use farfield_encoder::{MobileNet, input};
use farfield_parallel::Cpu;
use farfield_raster::{Encoder, Raster};

// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn fastest_ms<I, O>(prepare: impl Fn() -> I, work: impl Fn(I) -> O) -> f64 {
    let once = |_| {
        let (prepared, start) = (prepare(), Instant::now());
        black_box(work(prepared));
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..50).map(once).fold(f64::MAX, f64::min)
}

fn main() {
    let (network, cpu) = (MobileNet::open("mobilenet").unwrap(), Cpu::best());
    let image =
        |width, height| Raster::from_fn(width, height, |x, y| [x * 7, y * 13, x * y].map(|n| n as u8));
    let input = input(&image(512, 384), cpu);
    println!("network 512x384 {:.2}", fastest_ms(|| input.clone(), |input| network.stages(input, cpu)));
    for (width, height) in [(160, 120), (320, 240), (640, 480), (1920, 1080), (3840, 2160)] {
        let image = image(width, height);
        println!(
            "embedding {width}x{height} {:.2}",
            fastest_ms(|| &image, |image| network.embed(image, cpu))
        );
    }
}
