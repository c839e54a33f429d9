import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterrsa import tables
from clusterrsa.errors import InputError
from clusterrsa.tables import read_table, require_values, write_table
from clusterrsa.text import tidy

EVENTS = {"required": ["onset", "word"], "numeric": ["onset"]}
CLEAN = {"onset": [0.5, 1200.125], "word": ["null", "café"], "count": [7, 12345]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "onset,word,count\n0.5,null,7\n1200.125,café,12345\n",
        "\ufeffONSET\tWord\tcount\r\n0.5\tnull\t7\r\n1200.125\tcafe\u0301\t12345",
        "onset;word;count\r0,5;null;7\r1.200,125;café;12.345\r",
        "sep=;\nonset;word;count;\n0,5;null;7;\n;;;\n1\u00a0200,125;café;12345;\n",
        'onset,word,count\n"0.5","null","7"\n"1,200.125","café","12,345"\n',
        "Session 1, second try,\n\nonset , word , count\n"
        "5e-1 , null , 7\n  \n1200.125,café,12345\n",
        "onset  word count\n0.5  null 7\n1200.125 café 12345\n",
        "| onset | word | count |\n|---|---|---|\n"
        "| 0.5 | null | 7 |\n| 1200.125 | café | 12345 |\n",
    ],
)
def test_a_table_as_people_save_it_equals_the_clean_one(read, content):
    assert read(content, **EVENTS).to_dict("list") == CLEAN


def test_a_workbook_equals_the_clean_table(read):
    rows = [["Title"], [], [None, "Onset", "word", "count"], [None, "0,5", "null", 7]]
    content = workbook(notes=[["Read me"]], data=[*rows, [None, "1200,125", "café", 12345]])
    table = read(content, "table.XLSX", **EVENTS)
    assert table.to_dict("list") == CLEAN
    assert list(table.index) == [4, 5]


def test_a_matrix_may_follow_a_sheet_of_notes(read):
    matrix = [["", "a", "b", "c"], ["a", 1, 2, 3], ["b", 2, 1, 4], ["c", 3, 4, 1]]
    table = read(workbook(notes=[["Ratings", "v2"], ["By", "the lab"]], m=matrix), "m.xlsx")
    assert table["c"].tolist() == [3, 4, 1]


@pytest.mark.parametrize(
    "content, expected",
    [
        ("word;n\na;0,75\nb;#DIV/0!\nc;-1,5\nd;2", ["0.75", "#DIV/0!", "-1.5", "2"]),
        ("word;n\n;ms\na;1.250,5\nb;980", ["ms", "1250.5", "980"]),
        ('word,n\na,"12,500"\nb,?\nc,980', ["12500", "?", "980"]),
        ("word;n\na;1,5\nb;left\nc;right", ["1,5", "left", "right"]),
        ("word,n\na,007\nb,008\nc,9b", ["007", "008", "9b"]),
    ],
)
def test_numbers_beside_a_slip_still_show_as_numbers(read, content, expected):
    assert read(content, required=["word"])["n"].tolist() == expected


def test_words_stay_text(read):
    words = ["null", "NA", "None", "nan", "no", "TRUE", "007", "1e3", "'s", "-", ""]
    table = read("n,Word,PRIME\n" + "".join(f"1,{word},1\n" for word in words))
    assert table.word.tolist() == words
    assert table.word.dtype == table.prime.dtype == object


def test_other_columns_take_the_type_of_their_cells(read):
    table = read("word,ok,rt,id,note\na,TRUE,n/a,1_1,\nb,false,−0.5,1_2,\n")
    assert table.ok.tolist() == [True, False]
    np.testing.assert_array_equal(table.rt, [np.nan, -0.5])
    assert table.id.tolist() == ["1_1", "1_2"]
    assert table.note.tolist() == ["", ""]


def test_an_alias_wins_over_a_column_with_our_name(read):
    table = read("word,Target\nx,007\n", required=["word"], aliases={"word": "target"})
    assert table.to_dict("list") == {"word_in_file": ["x"], "word": ["007"]}


def test_a_square_matrix_may_hold_any_word(read):
    table = read("Similarity\n,word,007\nword,1,0.5\n007,0.5,1\n")
    assert table.to_dict("list") == {"": ["word", "007"], "word": [1, 0.5], "007": [0.5, 1]}


def test_one_column_may_have_decimal_commas(read):
    assert read("onset\n0,5\n2\n", numeric=["onset"]).onset.tolist() == [0.5, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("onset,wort\n1,a\n", "line 1: no column is named 'word'. Did you mean 'wort'"),
        ("onset,word\n1,a\n\n2 s,b\n", "line 4: onset is '2 s'"),
        ("onset,word\ninf,a\n", "line 2: onset is 'inf'"),
        ("onset;word\n0,5;a\n0.7;b\n0.9;c\n", "line 2: onset is '0,5'"),
        ("onset\tword\n1,234\ta\n", "line 2: .* decimals or thousands"),
        ("onset,word\n0,5,a\n", "line 2: 3 cells"),
        ("onset,Word,WORD\n1,a,b\n", "several columns are named 'word'"),
        ('onset\tword\n1\t"Oh\n2\tdear"\n3\tshe\n', "line 2: a quotation mark"),
        ('onset\tword\tn\n1\tshe\t1\n2\t"Oh\t2', "line 3: a quotation mark"),
        ("onset,word\n1,café\n".encode("cp1252"), "Save it as UTF-8"),
        ("onset,word\n1,a\n".encode("utf-16-le"), "Save it as UTF-8"),
    ],
)
def test_a_bad_table_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read(content, **EVENTS)


def test_bad_workbooks_and_paths_are_named(read, tmp_path):
    rows = [["onset", "word"], [1, "a"]]
    with pytest.raises(InputError, match="'one', 'two' could each be the table"):
        read(workbook(one=rows, two=rows), "table.xlsx", **EVENTS)
    with pytest.raises(InputError, match="not an intact workbook"):
        read(workbook(one=rows)[:900], "table.xlsx")
    with pytest.raises(InputError, match=r"absent\.csv cannot be read"):
        read_table(tmp_path / "absent.csv")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"past the limit of 100\.0 MB"):
        read_table(tmp_path / "huge.csv")


def test_an_endless_stream_is_refused_at_the_limit(tmp_path):
    (tmp_path / "stream.csv").symlink_to("/dev/zero")
    with pytest.raises(InputError, match=r"past the limit of 100\.0 MB"):
        read_table(tmp_path / "stream.csv")


def test_rows_past_the_lookahead_are_read_and_checked_like_the_first(read):
    start = "onset,word,note\n" + "1,a,x\n" * 300
    assert read(start + "\n2,b\n", **EVENTS).loc[303].tolist() == [2, "b", ""]
    with pytest.raises(InputError, match=r"table\.csv, line 302: a quotation mark"):
        read(start + '2,"b,x\n3,c,x\n', **EVENTS)


def test_an_empty_cell_is_found_by_its_line(read):
    with pytest.raises(InputError, match="line 4: onset is empty"):
        require_values(read("onset,word\n1,a\n\nn/a,b\n", **EVENTS), ["word", "onset"], "t")


def test_formulas_are_written_as_text_and_numbers_as_numbers():
    stream = io.StringIO()
    write_table(pd.DataFrame({"=a": ["=1+1", "@x", "-2"], "score": [-0.5, np.nan, 1]}), stream)
    assert stream.getvalue() == "'=a,score\n'=1+1,-0.5\n'@x,\n-2,1.0\n"


@given(
    st.lists(
        st.tuples(
            st.text("ab1 ,;\t|\"'=+-@é", max_size=6).map(tidy),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
    ),
    st.sampled_from(["table.csv", "table.tsv"]),
)
def test_a_written_table_reads_back_the_same(tmp_path_factory, rows, name):
    path = tmp_path_factory.getbasetemp() / name
    frame = pd.DataFrame(rows, columns=["word", "onset"])
    write_table(frame, path)
    assert read_table(path, **EVENTS).to_dict("list") == frame.to_dict("list")


def test_the_papers_tables_read(real_data):
    words = read_table(real_data / "stimuli/he_top100.csv", required=["word"])
    assert (len(words), words["count"].iloc[0]) == (100, 376)
    trials = read_table(real_data / "stimuli/trial_list_Chinese.csv", aliases={"word": "target"})
    assert trials.iloc[0].tolist() == [1, "击剑", "煎饼", True]
