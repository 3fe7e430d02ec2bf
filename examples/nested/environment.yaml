resource_registry:
  Site::Page: page.yaml

# Unlike `parameters`, these reach nested stacks too.
parameter_defaults:
  footer: Served by Stoker
