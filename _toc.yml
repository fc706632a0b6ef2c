format: jb-book
root: book/welcome
parts:
  - caption: I. Motion
    chapters:
      - file: book/01_videos
      - file: book/02_optical_flow
  - caption: II. Generating
    chapters:
      - file: book/03_video_gans
      - file: book/04_flowgan
      - file: book/05_texturegan
      - file: book/06_ftgan
      - file: book/07_evaluation
      - file: book/08_discriminators
  - caption: III. Recognising
    chapters:
      - file: book/09_primitives
      - file: book/10_representations
      - file: book/11_recognition
  - caption: IV. Beyond
    chapters:
      - file: book/12_open_questions
      - file: book/13_your_videos
  - caption: Coursework
    chapters:
      - file: book/coursework/1_flow
      - file: book/coursework/2_generators
      - file: book/coursework/3_evaluation
      - file: book/coursework/4_primitives
      - file: book/coursework/projects
      - file: book/coursework/teachers
  - caption: Reference
    chapters:
      - file: book/reference/report
      - file: book/reference/colab
      - file: book/reference/datasets
      - file: book/reference/video_files
      - file: book/reference/command_line
      - file: book/reference/models
      - file: book/reference/scores
      - file: book/reference/probes
      - file: book/reference/primitives
      - file: book/reference/library
      - file: book/reference/api
      - file: book/reference/speed
      - file: book/reference/contributing
