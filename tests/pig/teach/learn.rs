use std::fs;

use crate::sandbox::{PIG, Run, Sandbox, files_under, project_path};

fn learn(sandbox: &Sandbox, arguments: &[&str], typed: &str) -> Run {
    sandbox.write("typed", format!("{typed}\n"));
    let typed = fs::File::open(sandbox.path("typed")).unwrap();
    sandbox.command_for(PIG).arg("learn").args(arguments).stdin(typed).output().unwrap().into()
}

#[test]
fn each_lessons_solution_is_right_and_its_mistake_gets_advice() {
    let mut lessons = files_under(&project_path("lessons"));
    lessons.retain(|file| file.extension().unwrap() == "md");
    assert!(lessons.len() >= 12);
    for (file, number) in lessons.iter().zip(1..) {
        let text = fs::read_to_string(file).unwrap();
        let block =
            |kind: &str| text.split_once(kind).unwrap().1.split_once('\n').unwrap().1.split_once("\n```").unwrap().0;
        let (advice, mistake) = block("```mistake").split_once('\n').unwrap();
        let run = learn(&Sandbox::new(), &["-n", &number.to_string()], &format!("{mistake}\n{}", block("```solution")));
        assert!(!run.stderr.contains("error") && !run.stderr.contains("warning"), "{file:?}: {}", run.stderr);
        let (_, wrong) = run.stdout.split_once("Not yet:\n").unwrap_or_else(|| panic!("{file:?}: {}", run.stdout));
        assert!(wrong.contains(&format!("{}\nRight.", &advice[3..])), "{file:?}: {wrong}");
    }
}

#[test]
fn an_answer_is_marked_by_its_rows_and_not_its_text() {
    let typed =
        "answer = FILTER pigs BY age > 3;\nx = FILTER pigs BY NOT (age < 3);\nanswer = FILTER x BY farm != 2;\nlessons";
    let output = learn(&Sandbox::new(), &[], &format!("next\n{typed}")).output();
    assert!(
        output.contains("- missing (Apple,1,3,112)\n+ extra   (Clover,2,5,181)\n+ extra   (Ember,2,4,150)\nRight."),
        "{output}"
    );
    assert!(output.contains("  2 ✓ FILTER\n  3   FOREACH"), "{output}");
}

#[test]
fn a_teacher_can_add_a_folder_of_lessons() {
    let sandbox = Sandbox::with("course/n.txt", "2\n1\n");
    let lesson = "\u{feff}# Sorting\n```pig\nn = LOAD 'n.txt';\n```\nSort it.\n```solution ordered\nanswer = ORDER n BY $0;\n```\n";
    sandbox.write("course/1.md", lesson.replace('\n', "\r\n"));
    let run = learn(&sandbox, &["course"], "answer = n;\nanswer = ORDER n BY *;\nnext");
    assert!(run.stderr.contains("numbered 1 to 1"), "{}", run.stderr);
    assert!(run.output().contains("row 1 should be (1), and is (2)\nRight. That was the last lesson."));
    sandbox.write("course/2.md", "# Unfinished\n");
    learn(&sandbox, &["course"], "").fails_with(&["2.md has no ```solution"]);
}
