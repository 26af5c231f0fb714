name: napari-retinal-vessels
display_name: Retinal Vessels
visibility: public
categories: [Annotation, Segmentation, Measurement]
contributions:
  commands:
    - id: napari-retinal-vessels.workflow
      title: Workflow
      python_name: retinal_vessels.plugin.widgets.workflow:WorkflowWidget
    - id: napari-retinal-vessels.open
      title: Open
      python_name: retinal_vessels.plugin.widgets.open.widget:OpenWidget
    - id: napari-retinal-vessels.preprocess
      title: Preprocess
      python_name: retinal_vessels.plugin.widgets.preprocess:PreprocessWidget
    - id: napari-retinal-vessels.gabor
      title: Gabor features
      python_name: retinal_vessels.plugin.widgets.gabor:GaborWidget
    - id: napari-retinal-vessels.segment
      title: Segment
      python_name: retinal_vessels.plugin.widgets.segment:SegmentWidget
    - id: napari-retinal-vessels.fcm
      title: FCM clustering
      python_name: retinal_vessels.plugin.widgets.fcm:FcmWidget
    - id: napari-retinal-vessels.train
      title: Train classifier
      python_name: retinal_vessels.plugin.widgets.train.widget:TrainWidget
    - id: napari-retinal-vessels.evaluate
      title: Evaluate
      python_name: retinal_vessels.plugin.widgets.evaluate:EvaluateWidget
    - id: napari-retinal-vessels.measure
      title: Measure
      python_name: retinal_vessels.plugin.widgets.measure.widget:MeasureWidget
    - id: napari-retinal-vessels.review
      title: Review
      python_name: retinal_vessels.plugin.widgets.review.widget:ReviewWidget
    - id: napari-retinal-vessels.visits
      title: Visits
      python_name: retinal_vessels.plugin.widgets.visits.widget:VisitsWidget
    - id: napari-retinal-vessels.read
      title: Read a DRIVE photograph with its labels
      python_name: retinal_vessels.plugin.readers:get_reader
    - id: napari-retinal-vessels.sample
      title: Load the sample photograph
      python_name: retinal_vessels.plugin.readers:sample_layers
    - id: napari-retinal-vessels.write_labels
      title: Save a mask or labels
      python_name: retinal_vessels.plugin.writers:write_labels
    - id: napari-retinal-vessels.write_image
      title: Save a probability map
      python_name: retinal_vessels.plugin.writers:write_image
    - id: napari-retinal-vessels.write_overlay
      title: Save an overlay
      python_name: retinal_vessels.plugin.writers:write_overlay
  widgets:
    - command: napari-retinal-vessels.preprocess
      display_name: Preprocess
    - command: napari-retinal-vessels.gabor
      display_name: Gabor features
    - command: napari-retinal-vessels.train
      display_name: Train classifier
    - command: napari-retinal-vessels.fcm
      display_name: FCM clustering
    - command: napari-retinal-vessels.evaluate
      display_name: Evaluate
    - command: napari-retinal-vessels.segment
      display_name: Segment
    - command: napari-retinal-vessels.measure
      display_name: Measure
    - command: napari-retinal-vessels.open
      display_name: Open
    - command: napari-retinal-vessels.review
      display_name: Review
    - command: napari-retinal-vessels.visits
      display_name: Visits
    - command: napari-retinal-vessels.workflow
      display_name: Workflow
  readers:
    # Narrow on purpose: a wider pattern would put a chooser in front of other people's files.
    - command: napari-retinal-vessels.read
      filename_patterns: ["*[0-9][0-9]_training.tif", "*[0-9][0-9]_test.tif"]
      accepts_directories: false
  writers:
    - command: napari-retinal-vessels.write_labels
      display_name: Mask or labels
      layer_types: [labels]
      filename_extensions: [.png]
    - command: napari-retinal-vessels.write_image
      display_name: Image or 16-bit probability
      layer_types: [image]
      filename_extensions: [.png]
    - command: napari-retinal-vessels.write_overlay
      display_name: Vessel overlay
      layer_types: [image, labels]
      filename_extensions: [.jpg]
  sample_data:
    - command: napari-retinal-vessels.sample
      key: retina
      display_name: Retina photograph
  menus:
    napari/file/io_utilities:
      - submenu: retinal_vessels_files
    retinal_vessels_files:
      - command: napari-retinal-vessels.open
    napari/layers/filter:
      - submenu: retinal_vessels_filter
    retinal_vessels_filter:
      - command: napari-retinal-vessels.preprocess
      - command: napari-retinal-vessels.gabor
    napari/layers/segment:
      - submenu: retinal_vessels_segment
    retinal_vessels_segment:
      - command: napari-retinal-vessels.workflow
      - command: napari-retinal-vessels.segment
      - command: napari-retinal-vessels.fcm
    napari/layers/classify:
      - submenu: retinal_vessels_classify
    retinal_vessels_classify:
      - command: napari-retinal-vessels.train
    napari/layers/annotate:
      - submenu: retinal_vessels_annotate
    retinal_vessels_annotate:
      - command: napari-retinal-vessels.review
    napari/layers/measure:
      - submenu: retinal_vessels_measure
    retinal_vessels_measure:
      - command: napari-retinal-vessels.evaluate
      - command: napari-retinal-vessels.measure
      - command: napari-retinal-vessels.visits
  submenus:
    - id: retinal_vessels_files
      label: Retinal Vessels
    - id: retinal_vessels_filter
      label: Retinal Vessels
    - id: retinal_vessels_segment
      label: Retinal Vessels
    - id: retinal_vessels_classify
      label: Retinal Vessels
    - id: retinal_vessels_annotate
      label: Retinal Vessels
    - id: retinal_vessels_measure
      label: Retinal Vessels
