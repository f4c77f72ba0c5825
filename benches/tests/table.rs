//! The `table` command, as briefly as it runs.

use std::process::Command;

fn table(arguments: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_table")).arg("--seconds=0").args(arguments.split(' ')).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn each_table_has_a_row_for_a_scene() {
    let tables = "compile,systems,tools,record,unchanged,frames";
    let text = table(&format!("--of={tables} layered:20"));
    assert_eq!(text.matches("\n| layered:20 | ").count(), tables.split(',').count(), "{text}");
}

#[test]
fn targets_stand_beside_their_figures() {
    assert!(table("--of=real granite").contains(" 2x) |"));
    let text = table("--of=scaling --up-to=1000 chain");
    assert!(text.contains(" 13x) |") && text.contains(" 11x) |") && text.contains(" of 2."), "{text}");
}
