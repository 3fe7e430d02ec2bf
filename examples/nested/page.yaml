heat_template_version: 2021-04-16
description: One page. Its parameters are the properties of a Site::Page.

parameters:
  folder: {type: string}
  name: {type: string}
  text: {type: string}
  footer: {type: string, default: ""}

resources:
  file:
    type: Stoker::Local::File
    properties:
      path: {list_join: ["", [{get_param: folder}, /, {get_param: name}, .html]]}
      content:
        str_replace:
          template: |
            <p>$text</p>
            <footer>$footer</footer>
          params:
            $text: {get_param: text}
            $footer: {get_param: footer}
