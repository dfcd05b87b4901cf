#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "stereo.hpp"

void cli::add_stereo_command(CLI::App& app, StereoArguments& arguments) {
  CLI::App* command = app.add_subcommand(
      "stereo", "Depth maps and a point cloud from calibrated photographs, or the disparities of a pair");
  command->footer(
      "Examples: anywarp stereo dense -o result\n          anywarp stereo --left l.png --right r.png -o "
      "result");
  CLI::Option* scene = command->add_option(
      "scene", arguments.scene, "An undistorted COLMAP workspace, or a folder with a Middlebury *_par.txt");
  command
      ->add_option("-o,--output", arguments.output,
                   "The folder to write to. A run that was interrupted resumes from it.")
      ->required();
  command->add_option("--device", arguments.device, device_help);
  command->add_option("--quality", arguments.quality)
      ->check(CLI::IsMember({"fast", "balanced", "best"}))
      ->capture_default_str();
  command->add_option("--seed", arguments.seed, "One seed gives one result on one device")
      ->check(CLI::NonNegativeNumber);
  command
      ->add_option("--max-size", arguments.max_size, "Shrink the images to at most this many pixels a side")
      ->check(CLI::Range(16, 1 << 30))
      ->needs(scene);
  command->add_option("--views", arguments.views, "The most views for each depth map, its own included")
      ->check(CLI::Range(2, 33))
      ->capture_default_str()
      ->needs(scene);
  command
      ->add_option("--min-contrast", arguments.min_contrast, "Leaves out what is dark or plain; 0 keeps it")
      ->check(CLI::Range(0.0, 255.0))
      ->capture_default_str()
      ->needs(scene);
  command
      ->add_flag("--colmap", arguments.colmap,
                 "Also write COLMAP's maps, so that the folder serves its stereo_fusion")
      ->needs(scene);

  CLI::Option* left =
      command->add_option("--left", arguments.left, "In place of a scene: the left image of a rectified pair")
          ->excludes(scene);
  CLI::Option* right = command->add_option("--right", arguments.right, "Its right image")->needs(left);
  command->add_option("--max-disparity", arguments.max_disparity, "In pixels. By default it is estimated.")
      ->check(CLI::Range(1.0, 1e9))
      ->needs(left);
  left->needs(right);
  command->callback([&] {
    if (arguments.scene.empty() && arguments.left.empty())
      throw CLI::RequiredError("A scene, or --left and --right,");
    arguments.left.empty() ? reconstruct_scene(arguments) : match_pair(arguments);
  });
}
