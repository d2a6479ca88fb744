// Encodings, and tables of text.
#include <random>

#include "base/encoding.hpp"
#include "helpers.hpp"

namespace kp::test {

using namespace std::string_literals;

TEST_CASE("text is decoded from what editors save") {
  const std::string expected = "a\u00e9\n\U0001f600\n";
  CHECK(host::decode_text("\xef\xbb\xbf" + replaced(expected, "\n", "\r\n")) == expected);
  CHECK(host::decode_text("\xff\xfe\x61\0\xe9\0\r\0\x3d\xd8\0\xde\n\0"s) == expected);
  CHECK(host::decode_text("\0\x61\0\xe9\0\n\xd8\x3d\xde\0\0\n"s) == expected);
  CHECK(host::decode_text("\xff\xfe\0\0\0\xf6\1\0"s) == "\U0001f600");
  CHECK(host::decode_text("a\xe9\xc0\x80") == "a\u00e9\u00c0\u0080");
  CHECK(host::decode_text("\xff\xfe\x3d\xd8\x61"s) == "\ufffd\ufffd");
  CHECK(host::decode_text("").empty());
}

TEST_CASE("tables read as NumPy and pandas save them") {
  const std::string name =
      GENERATE("savetxt.txt", "pandas.csv", "pandas-german.csv", "pandas-utf16.tsv",
               "pandas-quoted.csv", "pandas-unnamed.csv", "pandas-dates.csv");
  INFO(name);
  const Loaded table = load(name, fixture(name));
  CHECK(table.type == TensorType{DType::float64, {4, 3}});
  CHECK(table.values == ramp(12));
  CHECK_CONTAINS(table.notes, name == "savetxt.txt" ? "" : "dropped the header on line 1");
  CHECK(load(name, fixture(name), {.dtype = DType::int32}).values == ramp(12));
}

TEST_CASE("tables read as people and spreadsheets save them") {
  const char* const spellings[] = {
      "1.5,-2\n3,4000",
      "\xef\xbb\xbfx,y\r\n1.5,-2\r\n3,4000\r\n\r\n",
      "1.5,-2\r3,4000\r\x1a",
      "1,5;-2\n3;4000\n",
      "1,5;-2\n3;4.000\n",
      "1,5\t-2\n3\t4 000\n",
      "1.5,-2\n3,\"4,000\"\n",
      "\"1,5\",\"-2\"\n\"3\",\"4000\"\n",
      "1.5|-2\n3|4'000\n",
      "1.5,\t-2\n3,\t4000\n",
      " 1.5 , -2 \n +3 , 4E3 \n",
      "1.5\t\t-2\n3\t4000\n",
      "# made by hand\n 1.5e+00  -2 # first\n\n 3.  4D+03\n",
      "1.5,\u22122\n3,4000\u00a0\n",
      "1.5,-2,\n3,4000,\n",
      ",,\n,x,y\n,1.5,-2\n,,\n,3,4000\n,,\n",
      "sep=;\nx;y\n1.5;-2\n3;4000\n",
      "Results of run 2\n\ntime (s),depth 1\n1.5,-2\n3,4000\n",
      "Results\n1.5,-2\n3,4000\n",
      "x;1,y\n1.5,-2\n3,4000\n",
      "Unnamed: 0,x,y\n0,1.5,-2\n1,3,4000\n",
      ",2020,2021\nnorth,1.5,-2\nsouth,3,4000\n",
  };
  for (const char* text : spellings) {
    INFO(text);
    Loaded table;
    CHECK(error_from([&] { table = load("a.csv", text); }) == "no error");
    CHECK(table.type.shape == Shape{2, 2});
    CHECK(table.values == Values{1.5, -2, 3, 4000});
  }
}

TEST_CASE("one column is rank 1, and one row is rank 2") {
  CHECK(load("a.csv", "x\n1\n2\n").type.shape == Shape{2});
  CHECK(load("a.csv", ",0\n0,1.5\n1,2.5\n").values == Values{1.5, 2.5});
  CHECK(load("a.csv", "1,2\n").type.shape == Shape{1, 2});
  CHECK(load("a.csv", "1,5\n2,5\n").values == Values{1, 5, 2, 5});
  CHECK(load("a.txt", "1 234\n5 678\n").values == Values{1, 234, 5, 678});
  CHECK(load("a.csv", "True,FALSE\n1e-999,0\n").values == Values{1, 0, 0, 0});
}

TEST_CASE("missing values read as NaN, with a note") {
  const Loaded table = load("a.csv", "x,y,z\n,2,\n#N/A,4,\nNA,-inf,\n");
  CHECK(table.type.shape == Shape{3, 3});
  for (const int missing : {0, 2, 3, 5, 6, 8}) CHECK(std::isnan(table.values[missing]));
  CHECK_CONTAINS(table.notes, "missing values read as NaN: 6");
  CHECK(load("a.csv", "x\n1\n\"\"\n3\n").type.shape == Shape{3});
  CHECK(load("a.tsv", "1\t\t3\n4\t5\t6\n").type.shape == Shape{2, 3});
  CHECK_CONTAINS(load("a.csv", "1,2,\n3,4,\n").notes, "empty columns dropped: 1");
  CHECK(load("a.csv", ",2\n0,4\n").type.shape == Shape{2, 2});
}

TEST_CASE("a first row that may be pandas' column numbers is kept, with a note") {
  const Loaded table = load("a.csv", "0,1\n0.5,2.5\n");
  CHECK(table.values == Values{0, 1, 0.5, 2.5});
  CHECK_CONTAINS(table.notes, "`header: true`");
}

TEST_CASE("mistakes in a table are reported with line and column") {
  const std::pair<std::string, const char*> cases[] = {
      {"1,2\n3\n", "a.csv:2:2: error: this row has 1 cell, but the row on line 1 has 2"},
      {"1,2\n\n3,4,5\n", "a.csv:3:5: error: this row has 3 cells"},
      {"x,y\r\n1,2\r\n3,4o\r\n", "a.csv:3:3: error: '4o' is not a number\n    3 | 3,4o\n"},
      {"1,2x\n3,4\n", "a.csv:1:3: error: '2x' is not a number"},
      {"1.5x\n2\n", "a.csv:1:1: error"},
      {"O.5,2\n3,4\n", "a.csv:1:1: error"},
      {"1,2\nx,y\n3,4\n", "a.csv:2:1: error"},
      {"1\n#DIV/0!\n", "a.csv:2:1: error"},
      {"5%,6%\n1,2\n", "a.csv:1:1: error"},
      {"name,city,age\nann,oslo,3\nbo,rome,4\n", "a.csv:2:1: error: 'ann' is not a number"},
      {"a,b,c\nann,oslo,3\n1,2,4\n", "a.csv:2:1: error"},
      {"x\n1,5\n2,5\n", "the header on line 1 has 1"},
      {"x,y\n1,5,2,5\n", "the header on line 1 has 2"},
      {"1,234\t5\n", "a.csv:1:1: error: cannot tell whether '1,234' has decimals or thousands"},
      {"1,5;2.5\n", "a.csv:1:5: error"},
      {"x,y\n", "holds no numbers"},
      {"# nothing\n", "holds no numbers"},
      {"", "empty"},
      {"1,2\n\0\0\0"s, "not text"},
      {fixture("single.npz"), "zip archive"}};
  for (const auto& [text, report] : cases) CHECK_CONTAINS(refusal("a.csv", text), report);
}

TEST_CASE("integers in a table are exact") {
  const host::ReadOptions int32{.dtype = DType::int32};
  CHECK_CONTAINS(refusal("a.csv", "1,2.5\n", int32), "a.csv:1:3: error: int32 cannot hold '2.5'");
  CHECK_CONTAINS(refusal("a.csv", "2147483648\n", int32), "cannot hold");
  CHECK_CONTAINS(refusal("a.csv", "1,,3\n", int32), "cannot hold an empty cell");

  const Scratch scratch;
  const auto path = scratch.write("a.txt", "9007199254740993 9.007199254740993000e+15");
  const auto big = host::read_all(*host::open_tensor(path, {.dtype = DType::int64}));
  CHECK(big.as<Int64>()[0] == 9007199254740993);
  CHECK(big.as<Int64>()[1] == 9007199254740993);
}

TEST_CASE("tables are written so that they read back exactly") {
  const std::string name = GENERATE("a.csv", "a.tsv", "a.txt");
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (const DType dtype : all_dtypes) {
    const Shape shape = dtype == DType::float64 ? Shape{2, 15'001} : Shape{37, 3};
    host::HostTensor tensor({dtype, shape});
    for (std::size_t i = 0; i < tensor.bytes(); ++i) {
      tensor.as<unsigned char>()[i] = random() & 0xbfU;  // no NaN, which equals nothing
    }
    const std::string text = saved(name, {{"a", tensor}});
    const bool exact = load(name, text, {.dtype = dtype}).values == values_of(tensor) &&
                       load(name, text).values == values_of(tensor);
    CHECK(exact);
  }
  const auto pair = tensor_of({DType::float32, {1, 2}}, {3, -0.5});
  CHECK(saved("a.tsv", {{"a", pair}}) == "3.0\t-0.5\n");
}

TEST_CASE("lines are counted across the reader's blocks") {
  std::string text;
  for (int line = 0; line < 120'000; ++line) text += "1,2\r\n";
  CHECK_CONTAINS(refusal("a.csv", text + "1,x\r\n"), "a.csv:120001:3");
}

}  // namespace kp::test
