#include "launcher/run/error_capture.hpp"

#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

TEST(ErrorCapture, PrefersTheScriptsTracebackToTorchruns) {
  ErrorCapture capture;
  capture.add(
      "[rank1]: Traceback (most recent call last):\n[rank1]:   File \"train.py\"\n[rank1]: "
      "KeyError: 'x'\n"
      "Traceback (most recent call last):\n  File \"torchrun\"\ntorch.errors.ChildFailedError: "
      "\n====\n");
  EXPECT_EQ(capture.explanation(800),
            "Traceback (most recent call last):\n  File \"train.py\"\nKeyError: 'x'");
  EXPECT_EQ(capture.explanation(20), "KeyError: 'x'");
}

TEST(ErrorCapture, FallsBackToTheLastLines) {
  ErrorCapture capture;
  capture.add("Traceback (most recent call last):\nValueError: caught long ago\n");
  for (int line = 0; line < 200'000; ++line) capture.add("progress\n");
  capture.add("Segmentation fault\n");
  EXPECT_EQ(capture.explanation(30), "progress\nSegmentation fault");
}

TEST(ErrorCapture, FindsTheGlooAbortAcrossPieces) {
  ErrorCapture capture;
  capture.add("terminate called after throwing an inst");
  EXPECT_FALSE(capture.saw_gloo_abort());
  capture.add("ance of 'gloo::EnforceNotMet'\n");
  EXPECT_TRUE(capture.saw_gloo_abort());
}

TEST(ErrorCapture, MpirunsTagsMayFallInsideALine) {
  ErrorCapture capture;
  capture.add("[1,1]<stderr>:KeyError[1,1]<stderr>:: [1,1]<stderr>:[0]\n");
  EXPECT_EQ(capture.explanation(100), "KeyError: [0]");
}

}  // namespace
}  // namespace smcluster
