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

#[test]
fn an_alias_that_is_nearly_answer_gets_a_word_once_and_the_advice_works() {
    for alias in ["Answer", "ANSWER", "anser", "answers", "ans", "my_answer"] {
        let typed = format!("{alias} = FILTER pigs BY age >= 3 AND farm != 2;\nother = pigs;\nanswer = {alias};");
        let output = learn(&Sandbox::new(), &["-n", "2"], &typed).output();

        assert_eq!(output.matches("Only `answer` is marked").count(), 1, "{output}");
        assert!(output.contains(&format!("type `answer = {alias};`\nRight.")), "{output}");
        assert_eq!(output.contains("case-sensitive. To have"), alias.eq_ignore_ascii_case("answer"));
    }
}

/// A course of three lessons, to each of which `answer = n;` is the answer.
fn write_course(sandbox: &Sandbox, folder: &str) {
    sandbox.write(format!("{folder}/n.txt"), "1\n");
    for title in ["a", "b", "c"] {
        let lesson = format!("# {title}\n```pig\nn = LOAD 'n.txt';\n```\n```solution\nanswer = n;\n```\n");
        sandbox.write(format!("{folder}/{title}.md"), lesson);
    }
}

#[test]
fn progress_is_remembered_for_each_folder_of_lessons_until_it_is_reset() {
    let sandbox = Sandbox::new();
    ["one", "two"].into_iter().for_each(|folder| write_course(&sandbox, folder));
    let shows = |arguments: &[&str], expected: &[&str]| {
        let output = learn(&sandbox, arguments, "lessons").output();
        assert!(expected.iter().all(|text| output.contains(text)), "{arguments:?}: {output}");
    };

    learn(&sandbox, &["one"], "answer = n;").output();
    assert!(sandbox.path("home/.local/state/pig/lessons").is_dir());
    shows(&["./one/"], &["Lesson 2 of 3", "1 ✓ a\n  2   b"]);
    shows(&["one", "-n", "1"], &["Lesson 1 of 3", "1 ✓ a"]);
    shows(&["two"], &["Lesson 1 of 3", "1   a"]);
    shows(&[], &["Lesson 1 of 13"]);

    // A lesson that the teacher adds does not take another's mark.
    sandbox.write("one/0.md", sandbox.read("one/c.md"));
    learn(&sandbox, &["one", "--reset", "-n", "9"], "").fails_with(&["numbered 1 to 4"]);
    shows(&["one"], &["Lesson 3 of 4", "1   c\n  2 ✓ a"]);

    shows(&["one", "--reset"], &["Lesson 1 of 4", "2   a"]);
    shows(&["one"], &["Lesson 1 of 4", "2   a"]);
}

#[test]
fn a_lesson_goes_on_if_progress_cannot_be_saved() {
    let sandbox = Sandbox::with("home/.local/state", "a file in the folder's place");
    write_course(&sandbox, "one");

    let run = learn(&sandbox, &["one"], "answer = n;");
    assert!(run.stderr.contains("your progress is not saved"), "{}", run.stderr);
    assert!(run.output().contains("Right."));
}
