use farfield_files::{ClassMap, read_array, read_labels, read_tensor};
use npyz::half::f16;

use crate::Folder;

pub fn npy(kind: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

#[test]
fn every_kind_of_number_keeps_its_value() {
    for (kind, data, values) in [
        ("<f2", [1.5, -0.25].map(|value| f16::from_f32(value).to_le_bytes()).concat(), [1.5, -0.25]),
        (">f8", [1.5, -0.25].map(f64::to_be_bytes).concat(), [1.5, -0.25]),
        ("<i2", [-16, 32_767].map(i16::to_le_bytes).concat(), [-16.0, 32_767.0]),
        (">i4", [-1, 70_000].map(i32::to_be_bytes).concat(), [-1.0, 70_000.0]),
        ("<i8", [2, 70_000].map(i64::to_le_bytes).concat(), [2.0, 70_000.0]),
    ] {
        let array = read_array(&Folder::new().write("a.npy", npy(kind, "False", "(1, 2)", &data))).unwrap();
        assert_eq!((array.values, array.integers), (values.to_vec(), kind.contains('i')), "{kind}");
    }
}

#[test]
fn a_list_of_points_may_be_empty_or_longer_than_any_image() {
    for points in [0, 100_000] {
        let by_column = [1.0, 2.0, 3.0].map(|axis| f16::from_f32(axis).to_le_bytes().repeat(points)).concat();
        let file = npy("<f2", "True", &format!("({points}, 3)"), &by_column);
        let tensor = read_tensor(&Folder::new().write("a.npy", file)).unwrap();
        assert!(tensor.shape == [points, 3] && tensor.values == [1.0, 2.0, 3.0].repeat(points));
    }
}

#[test]
fn an_array_that_is_short_or_not_of_numbers_is_refused() {
    for (kind, shape, problem) in [("<f2", "(9000, 9000)", "too short"), ("<c8", "(1, 1)", "c8")] {
        let refusal = read_tensor(&Folder::new().write("a.npy", npy(kind, "False", shape, &[0; 8]))).err();
        assert!(refusal.unwrap().to_string().contains(problem), "{problem}");
    }
}

#[test]
fn labels_may_be_an_array_of_whole_numbers() {
    let labels = |codes: [i32; 3]| {
        let file = npy("<i4", "False", "(1, 3)", &codes.map(i32::to_le_bytes).concat());
        read_labels(&Folder::new().write("a.npy", file), &ClassMap::default())
    };
    assert_eq!(labels([2, 0, 1]).unwrap().pixels(), [2, 0, 1]);
    assert!(labels([2, -1, 1]).unwrap_err().to_string().contains("found -1"));
}
