use farfield_files::{ClassMap, codec, read_as_png_or_jpeg, read_colour, read_labels, read_mask};
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageEncoder, RgbImage};

use crate::Folder;

const LOSSLESS: [&str; 7] = ["png", "bmp", "gif", "qoi", "tga", "tiff", "webp"];

/// Of few enough colours for a GIF.
fn noise() -> DynamicImage {
    let mut rng = fastrand::Rng::with_seed(1);
    RgbImage::from_fn(37, 29, |_, _| [(); 3].map(|()| 60 * rng.u8(..5)).into()).into()
}

fn codes() -> DynamicImage {
    GrayImage::from_raw(3, 2, vec![0, 1, 2, 2, 2, 1]).unwrap().into()
}

fn jpeg() -> Vec<u8> {
    let mut file = Vec::new();
    noise().write_with_encoder(image::codecs::jpeg::JpegEncoder::new(&mut file)).unwrap();
    file
}

fn png_with_orientation(picture: &DynamicImage, orientation: u8) -> Vec<u8> {
    let exif = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0", &[orientation, 0, 0, 0, 0, 0, 0, 0][..]];
    let mut file = Vec::new();
    let mut encoder = PngEncoder::new(&mut file);
    encoder.set_exif_metadata(exif.concat()).unwrap();
    picture.write_with_encoder(encoder).unwrap();
    file
}

#[test]
fn every_lossless_format_gives_the_same_pixels_labels_and_mask() {
    let folder = Folder::new();
    for extension in LOSSLESS.into_iter().chain(["ppm"]) {
        let path = folder.path(&format!("a.{extension}"));
        noise().save(&path).unwrap();
        let colours = read_colour(&path).unwrap();
        assert_eq!(colours.pixels().as_flattened(), noise().as_bytes(), "{extension}");
        assert_eq!(codec::decode_colour(&read_as_png_or_jpeg(&path).unwrap()).unwrap(), colours);
        assert_eq!(codec::decode_colour(&std::fs::read(&path).unwrap()).is_ok(), extension == "png");

        codes().to_rgb8().save(&path).unwrap();
        assert_eq!(read_labels(&path, &ClassMap::default()).unwrap().pixels(), codes().as_bytes());
        assert_eq!(read_mask(&path).unwrap().pixels(), [0, 1, 1, 1, 1, 1], "{extension}");
    }
}

#[test]
fn a_pgms_stated_maximum_does_not_rescale_its_codes() {
    for maximum in [2, 200, 255, 256, 4095, 65_534, 65_535] {
        let folder = Folder::new();
        let path = folder.write("a.pgm", format!("P2 3 1 {maximum} 0 1 2\n"));
        assert_eq!(read_labels(&path, &ClassMap::default()).unwrap().pixels(), [0, 1, 2], "{maximum}");
    }
}

#[test]
fn a_file_cut_in_its_pixels_is_refused_even_with_an_end_marker() {
    for (file, end) in [(jpeg(), &[][..]), (jpeg(), &[0xFF, 0xD9]), (png_with_orientation(&noise(), 1), &[])]
    {
        assert!(codec::decode_colour(&file).is_ok());
        for length in (0..file.len() - 30).step_by(7) {
            let cut = [&file[..length], end].concat();
            assert!(codec::decode_colour(&cut).is_err(), "{length} of {}, then {end:?}", file.len());
        }
    }
}

#[test]
fn whatever_follows_a_whole_jpeg_is_ignored() {
    let whole = image::load_from_memory(&jpeg()).unwrap();
    for trailer in [&[][..], &[0xFF, 0xDA, 1, 2], &[0; 100], &jpeg()[..700]] {
        let decoded = codec::decode_colour(&[&jpeg(), trailer].concat()).unwrap();
        assert_eq!(decoded.pixels().as_flattened(), whole.as_bytes());
    }
}

#[test]
fn labels_turn_with_their_image_and_depth_may_not_turn() {
    for orientation in 1..=8 {
        let (file, mut shown) = (png_with_orientation(&codes(), orientation), codes());
        shown.apply_orientation(Orientation::from_exif(orientation).unwrap());
        assert_eq!(codec::decode_colour(&file).unwrap().map(|[level, ..]| level).pixels(), shown.as_bytes());
        let labels = ClassMap::default().apply(codec::decode_coded(&file).unwrap()).unwrap();
        assert_eq!((labels.width(), labels.pixels()), (shown.width() as usize, shown.as_bytes()));
        assert_eq!(codec::decode_mask(&file).unwrap(), labels.map(|label| label.min(1)));
        assert_eq!(codec::decode_samples(&file).is_ok(), orientation == 1);
    }
}

#[test]
fn damaged_files_never_panic() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(2));
    for extension in LOSSLESS.into_iter().chain(["ppm", "jpg"]) {
        let path = folder.path(&format!("a.{extension}"));
        noise().save(&path).unwrap();
        let (whole, mut refused) = (std::fs::read(&path).unwrap(), 0);
        for _ in 0..100 {
            let mut damaged = whole[..rng.usize(whole.len() / 2..2 * whole.len()).min(whole.len())].to_vec();
            damaged[rng.usize(..200)] = rng.u8(..);
            std::fs::write(&path, damaged).unwrap();
            refused += usize::from(read_colour(&path).is_err());
        }
        assert!(refused > 0, "{extension}");
    }
}
