heat_template_version: 2021-04-16
description: A first stack. It makes up a name and greets it.

parameters:
  greeting:
    type: string
    default: Hello
    constraints:
      - length: {min: 1, max: 40}

resources:
  name:
    type: OS::Heat::RandomString
    properties:
      length: 8

  # It reads `name`, so it is created after it.
  message:
    type: OS::Heat::Value
    properties:
      value:
        str_replace:
          template: $greeting, $name!
          params:
            $greeting: {get_param: greeting}
            $name: {get_resource: name}

outputs:
  message:
    value: {get_attr: [message, value]}
