//! Catalogues of materials as people save them, and bad ones.

use crate::support::assert_says;
use framewright_vulkano::variants::{Catalogue, Preset};

const CLEAN: &str = r#"{
  "fallbacks": {"surface": "plain"},
  "materials": {
    "plain": {"shader": "surface"},
    "blätter": {"shader": "surface", "features": ["cutout"], "state": "alpha_test"}
  }
}"#;

#[test]
fn a_catalogue_reads_alike_however_it_was_saved() {
    let clean = Catalogue::parse(CLEAN).unwrap().materials;
    assert_eq!(clean["blätter"].state, Preset::AlphaTest);
    let windows = format!("\u{feff}{}\r\n", CLEAN.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for saved in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), windows.clone().into_bytes()] {
        assert_eq!(Catalogue::parse(saved).unwrap().materials, clean);
    }
}

#[test]
fn a_bad_catalogue_is_refused_with_its_cause() {
    for (from, to, words) in [
        (CLEAN, "", &["EOF"][..]),
        (CLEAN, "7", &["`materials` and `fallbacks`"]),
        ("blätter", "plain", &["`plain` stands twice", "line 5"]),
        ("features", "feature", &["unknown field `feature`", "line 5"]),
        ("alpha_test", "Alpha_Test", &["`Alpha_Test`", "`alpha_test`"]),
        ("\"alpha_test\"}", "\"alpha_test\"},", &["line 6"]),
        ("[\"cutout\"]", "\"cutout\"", &["\"cutout\"", "expected a sequence"]),
        ("{\"shader\": \"surface\"}", "{}", &["missing field `shader`", "line 4"]),
        (": \"plain\"", ": \"plane\"", &["fallback `plane`", "shader `surface`"]),
        ("\"surface\", ", "\"leaf\", ", &["`blätter`", "`leaf`", "no fallback"]),
        ("[\"cutout\"]", &"[".repeat(100_000), &["line 5"]),
    ] {
        assert_says(Catalogue::parse(CLEAN.replace(from, to)), words);
    }
    assert_says(Catalogue::parse(CLEAN.chars().map(|letter| letter as u8).collect::<Vec<_>>()), &["not valid UTF-8"]);
    assert_says(Catalogue::read("no/such/materials.json"), &["no/such/materials.json"]);
}
